#include "method/evaluation/intervals.h"

#include <algorithm>
#include <cmath>

namespace mvtta {
namespace {

// Quantiles of the standard normal distribution. An interval leaves 2% on each side, not 2.5%, so
// that the approximations below do not take its coverage under 95%.
constexpr double kNormal95 = 1.644853626951;
constexpr double kNormal98 = 2.053748910632;

struct Moments {
  double mean = 0;
  double deviation = 0;
  double skewness = 0;
};

// The Bayesian bootstrap gives the n groups random weights from a flat Dirichlet distribution. The
// moments of the weighted mean have a closed form, so nothing need be drawn. For each group, let r
// = (its sum - mean * its size) / the number of all samples. Then
//   variance     = n / (n + 1) * sum of r^2
//   third moment = 2 n^2 / ((n + 1)(n + 2)) * sum of r^3
//   skewness     = third moment / deviation^3
// These are exact for groups of equal size.
Moments reweighted_mean(const GroupTotals& groups) {
  GroupTotal all;
  for (const GroupTotal& group : groups) all = {all.sum + group.sum, all.size + group.size};
  const double mean = all.sum / all.size;
  double squares = 0;
  double cubes = 0;
  for (const GroupTotal& group : groups) {
    const double residual = (group.sum - mean * group.size) / all.size;
    squares += residual * residual;
    cubes += residual * residual * residual;
  }
  const double n = groups.size();
  const double deviation = std::sqrt(n / (n + 1) * squares);
  const double third_moment = 2 * n * n / ((n + 1) * (n + 2)) * cubes;
  const double cubed_deviation = deviation * deviation * deviation;
  return {mean, deviation, cubed_deviation > 0 ? third_moment / cubed_deviation : 0};
}

// The quantile that matches the normal quantile z, in a gamma distribution with these moments. For
// the skewness g, Wilson and Hilferty's formula puts it (2 / g)((1 + g u)^3 - 1) deviations from
// the mean, where u = z / 6 - g / 36. It is multiplied out here, so that g may be 0.
double quantile(const Moments& moments, double z) {
  const double g = moments.skewness;
  const double u = z / 6 - g / 36;
  return moments.mean + moments.deviation * 2 * u * (3 + 3 * g * u + g * u * g * u);
}

// The data may have missed a rare kind of group, such as a patient who is wrong in every scan. So
// each bound imagines one more group, as large as the largest, whose values are all `extreme`.
double bound(GroupTotals groups, double extreme, double z, double largest = 1) {
  for (const GroupTotal& group : groups) largest = std::max(largest, group.size);
  groups.push_back({extreme * largest, largest});
  return quantile(reweighted_mean(groups), z);
}

// For values that lie between `least` and 1.
Interval interval(const GroupTotals& groups, double least, double unseen_errors = 1) {
  return {std::clamp(bound(groups, least, -kNormal98, unseen_errors), least, 1.0),
          std::clamp(bound(groups, 1, kNormal98), least, 1.0)};
}

}  // namespace

GroupTotals group_totals(const SampleSet& set, const Subset& samples,
                         const std::vector<double>& values) {
  GroupTotals groups(set.groups.size());
  for (const Index sample : samples) groups[set.samples[sample].group].add(values[sample]);
  std::erase_if(groups, [](const GroupTotal& group) { return group.size == 0; });
  return groups;
}

Interval accuracy_interval(const GroupTotals& groups) { return interval(groups, 0); }

Interval accuracy_interval_allowing(const GroupTotals& groups, double unseen_errors) {
  return interval(groups, 0, unseen_errors);
}

Interval gain_interval(const GroupTotals& groups) { return interval(groups, -1); }

double accuracy_lower_bound(const GroupTotals& groups) {
  return std::max(0.0, bound(groups, 0, -kNormal95));
}

}  // namespace mvtta
