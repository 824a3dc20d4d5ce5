#include "method/evaluation/paired.h"

#include <algorithm>

#include "method/evaluation/intervals.h"

namespace mvtta {
namespace {

// For a figure whose difference lies between -widest and widest in any sample. Divided by that, it
// has the range of a gain, and so a gain's interval.
template <class Figure>
PairedMeans paired_means(const std::vector<PairedSample>& samples, Figure GivenAnswer::*figure,
                         double widest) {
  GroupTotals groups(samples.size());
  double first = 0;
  double second = 0;
  for (const PairedSample& sample : samples) {
    first += sample.first.*figure;
    second += sample.second.*figure;
    groups[sample.group].add((sample.second.*figure - sample.first.*figure) / widest);
  }
  std::erase_if(groups, [](const GroupTotal& group) { return group.size == 0; });
  const Interval scaled = gain_interval(groups);
  const double count = samples.size();
  return {first / count,
          second / count,
          (second - first) / count,
          {scaled.low * widest, scaled.high * widest}};
}

}  // namespace

PairedDifference paired_difference(const std::vector<PairedSample>& samples, Index most_views) {
  // Every sample takes at least one view.
  PairedDifference all = {
      .samples = std::ssize(samples),
      .accuracy = paired_means(samples, &GivenAnswer::right, 1),
      .views = paired_means(samples, &GivenAnswer::views, std::max<Index>(most_views - 1, 1))};
  std::vector<bool> present(samples.size());
  for (const PairedSample& sample : samples) {
    present[sample.group] = true;
    all.fixed += sample.second.right && !sample.first.right;
    all.broken += sample.first.right && !sample.second.right;
    all.other_views += sample.first.views != sample.second.views;
  }
  all.groups = std::count(present.begin(), present.end(), true);
  return all;
}

}  // namespace mvtta
