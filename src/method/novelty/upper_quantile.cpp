#include "method/novelty/upper_quantile.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>

namespace mvtta {
namespace {

// A new group exceeds the greatest of n groups with a chance of 1 / (n + 1). This is the further
// step that multiplies that chance by `factor`. If the greatest k of the groups exceed the next one
// by S in all, and the tail is exponential, a step t multiplies it by about (1 + t / S)^-k.
double step_into_tail(const std::vector<double>& greatest_first, double factor) {
  const Index k = std::ssize(greatest_first) / 2;
  double excess = 0;
  for (Index i = 0; i < k; ++i) excess += greatest_first[i] - greatest_first[k];
  return excess * (std::pow(factor, -1.0 / k) - 1);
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
  return values.front().value + step_into_tail(greatest_of_groups, allowed / imagined);
}

}  // namespace mvtta
