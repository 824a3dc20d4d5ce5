#include "method/evaluation/per_class.h"

#include <algorithm>
#include <map>

#include "method/evaluation/intervals.h"

namespace mvtta {
namespace {

// Some samples of one class, under the number of their group.
using TotalsByGroup = std::map<Index, GroupTotal>;

// Either share is an accuracy on some of the samples, so it has an accuracy's interval.
RightShare right_share(const TotalsByGroup& by_group, double unseen_errors) {
  RightShare share = {.groups = std::ssize(by_group)};
  GroupTotals groups;
  for (const auto& [group, total] : by_group) {
    groups.push_back(total);
    share.right += static_cast<Index>(total.sum);
    share.samples += static_cast<Index>(total.size);
  }
  if (share.samples > 0) share.interval = accuracy_interval_allowing(groups, unseen_errors);
  return share;
}

}  // namespace

std::vector<ClassResult> per_class(const SampleSet& set, const Decisions& decisions) {
  std::vector<TotalsByGroup> labelled(set.class_count());
  std::vector<TotalsByGroup> answered(set.class_count());
  double most_alike = 0;  // the most samples of one group that got one answer
  for (const Decision& decision : decisions) {
    const Sample& sample = set.samples[decision.sample];
    labelled[sample.label][sample.group].add(is_right(set, decision));
    GroupTotal& alike = answered[decision.answer][sample.group];
    alike.add(is_right(set, decision));
    most_alike = std::max(most_alike, alike.size);
  }
  // False answers come from other classes, whose groups may be larger than any that got this
  // answer in the test. A precision's interval must allow for one of those.
  std::vector<ClassResult> classes(set.class_count());
  for (Index k = 0; k < set.class_count(); ++k)
    classes[k] = {right_share(labelled[k], 0), right_share(answered[k], most_alike)};
  return classes;
}

}  // namespace mvtta
