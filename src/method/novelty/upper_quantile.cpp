#include "method/novelty/upper_quantile.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>

namespace mvtta {
namespace {

// Of n values, let the greatest k exceed the next one, x, by S in all. If the tail is exponential,
// a new value exceeds x + t with a chance of (k + 1) / (n + 1) * (1 + t / S)^-k. This solves for t.
double extrapolated_quantile(const std::vector<double>& greatest_first, double rate) {
  const Index n = std::ssize(greatest_first);
  const Index k = std::max<Index>(1, n / 4);
  const double x = greatest_first[k];
  double excess = 0;
  for (Index i = 0; i < k; ++i) excess += greatest_first[i] - x;
  return x + excess * (std::pow((k + 1.0) / (n + 1) / rate, 1.0 / k) - 1);
}

}  // namespace

// This is conformal prediction's quantile, with groups as its units. It imagines one more group,
// all of whose values lie above the threshold, and holds the share above to `rate` even then.
double upper_quantile(std::vector<GroupedValue> values, double rate) {
  std::ranges::sort(values, std::greater(), &GroupedValue::value);
  std::map<Index, double> sizes;
  std::vector<double> greatest_of_groups;
  for (const auto& [value, group] : values) {
    if (++sizes[group] == 1) greatest_of_groups.push_back(value);
  }
  if (rate == 0 || sizes.size() < 2) return std::numeric_limits<double>::infinity();

  double imagined = 0;  // as large as the group of a value is, on average
  for (const auto& [group, size] : sizes) imagined += size * size / values.size();
  const double allowed = rate * (values.size() + imagined);
  if (allowed >= imagined) return values[static_cast<Index>(allowed - imagined)].value;
  // Even the greatest value would be exceeded too often.
  return std::max(values.front().value, extrapolated_quantile(greatest_of_groups, rate));
}

}  // namespace mvtta
