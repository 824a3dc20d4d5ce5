// How a figure varies when a run is repeated.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace mvtta {

struct Spread {
  double mean = 0;
  double deviation = 0;  // sqrt(sum of (value - mean)^2 / (n - 1)), which is NaN for one value
  double least = 0;
  double greatest = 0;
};

// A NaN stands for a run that has no such figure, and does not count.
inline Spread spread_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return {NAN, NAN, NAN, NAN};
  const double count = values.size();
  const auto [least, greatest] = std::ranges::minmax(values);
  // Rounding must not make equal values seem to vary.
  const double mean =
      std::clamp(std::accumulate(values.begin(), values.end(), 0.0) / count, least, greatest);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count - 1)) : NAN, least, greatest};
}

}  // namespace mvtta
