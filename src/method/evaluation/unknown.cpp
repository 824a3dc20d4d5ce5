#include "method/evaluation/unknown.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "method/evaluation/intervals.h"

namespace mvtta {
namespace {

constexpr Index kRocSteps = 100;

std::vector<double> rising(std::vector<double> scores) {
  std::ranges::sort(scores);
  return scores;
}

double share_above(const std::vector<double>& sorted, double threshold) {
  return 1.0 * (sorted.end() - std::ranges::upper_bound(sorted, threshold)) / sorted.size();
}

// The mean of values[sample] over the samples, and its 95% interval.
std::pair<double, Interval> mean_share(const SampleSet& set, const Subset& samples,
                                       const std::vector<double>& values) {
  return {std::reduce(values.begin(), values.end()) / samples.size(),
          accuracy_interval(group_totals(set, samples, values))};
}

// A sample's placement is the share of the `others` that lie below it, and half of those that tie.
std::pair<double, Interval> mean_placement(const Scored& some, const std::vector<double>& others) {
  std::vector<double> placements(some.set.samples.size());
  for (Index i = 0; i < std::ssize(some.samples); ++i) {
    const auto [first, last] = std::equal_range(others.begin(), others.end(), some.scores[i]);
    placements[some.samples[i]] = (first - others.begin() + (last - first) / 2.0) / others.size();
  }
  return mean_share(some.set, some.samples, placements);
}

// Under the lowest threshold that at most `rate` of the known scores exceed.
RocPoint roc_point(const std::vector<double>& known, const std::vector<double>& unknown,
                   double rate) {
  constexpr double kRounding = 1e-9;  // so that 0.29 of 100 is 29
  const auto allowed = static_cast<Index>(rate * known.size() + kRounding);
  const double threshold = known[std::max<Index>(0, std::ssize(known) - 1 - allowed)];
  return {share_above(known, threshold), share_above(unknown, threshold)};
}

}  // namespace

// The AUROC is the unknown samples' mean placement among the known, and also 1 less that of the
// known among the unknown. As in DeLong's method, each of those means has the error of one side's
// samples, and the two errors add in squares.
Separation separation(const std::string& name, const Scored& known, const Scored& unknown,
                      double rate) {
  const std::vector<double> known_scores = rising(known.scores);
  const std::vector<double> unknown_scores = rising(unknown.scores);
  const auto [auroc, by_unknown] = mean_placement(unknown, known_scores);
  const auto [rest, by_known] = mean_placement(known, unknown_scores);
  const double down = std::hypot(auroc - by_unknown.low, by_known.high - rest);
  const double up = std::hypot(by_unknown.high - auroc, rest - by_known.low);

  std::vector<RocPoint> roc = {{0, 0}};
  for (Index step = 0; step < kRocSteps; ++step)
    roc.push_back(roc_point(known_scores, unknown_scores, 1.0 * step / kRocSteps));
  roc.push_back({1, 1});
  return {name,
          auroc,
          {std::max(0.0, auroc - down), std::min(1.0, auroc + up)},
          roc_point(known_scores, unknown_scores, rate).unknown,
          std::move(roc)};
}

CalledUnknown called_unknown(const SampleSet& set, const std::map<Index, Novelty>& novelty) {
  Subset samples;
  std::vector<double> called(set.samples.size());
  for (const auto& [sample, found] : novelty) {
    samples.push_back(sample);
    called[sample] = found.unknown;
  }
  const auto [share, interval] = mean_share(set, samples, called);
  return {std::ssize(samples), share, interval};
}

}  // namespace mvtta
