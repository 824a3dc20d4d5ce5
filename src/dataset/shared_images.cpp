#include "dataset/shared_images.h"

#include <algorithm>

#include "core/disjoint_sets.h"
#include "core/error.h"

namespace mvtta {
namespace {

// A merger is refused if it holds more than this share of the samples, and comes of many groups or
// of many copies in several groups. A photograph that was filed twice or thrice stays below that,
// and a placeholder for missing views does not.
constexpr Index kMany = 4;
constexpr Index kSeveral = 3;
constexpr double kLargeShare = 0.2;

std::vector<Index> group_of_each_image(const Dataset& dataset) {
  std::vector<Index> groups(dataset.images.size());
  for (const Sample& sample : dataset.samples) {
    for (const Index image : sample.images) {
      if (image != kNone) groups[image] = sample.group;
    }
  }
  return groups;
}

}  // namespace

void merge_groups_that_share_images(Dataset& dataset) {
  const Index group_count = std::ssize(dataset.groups);
  const std::vector<Index> group_of = group_of_each_image(dataset);
  std::vector<std::vector<Index>> duplicates = duplicate_rows(dataset);
  std::erase_if(duplicates, [&](const std::vector<Index>& copies) {
    return std::ranges::all_of(copies, [&](Index i) { return group_of[i] == group_of[copies[0]]; });
  });

  DisjointSets mergers(group_count);
  for (const std::vector<Index>& copies : duplicates) {
    for (const Index image : copies) mergers.merge(group_of[copies[0]], group_of[image]);
  }
  std::vector<Index> groups_in(group_count);
  std::vector<Index> samples_in(group_count);
  for (Index group = 0; group < group_count; ++group) ++groups_in[mergers.root(group)];
  for (Sample& sample : dataset.samples) {
    dataset.groups_before_merging.push_back(sample.group);
    sample.group = mergers.root(sample.group);
    ++samples_in[sample.group];
  }

  // The image with the most copies is the likeliest cause, so it is tried first.
  std::ranges::stable_sort(duplicates, std::greater(), &std::vector<Index>::size);
  for (const std::vector<Index>& copies : duplicates) {
    const Index root = mergers.root(group_of[copies[0]]);
    const bool widespread = groups_in[root] >= (std::ssize(copies) >= kMany ? kSeveral : kMany);
    if (!widespread || samples_in[root] <= kLargeShare * dataset.samples.size()) continue;
    fail("the image ", dataset.images[copies[0]].name(), " occurs ", copies.size(),
         " times, also as ", dataset.images[copies[1]].name(), ". Samples that share an image are ",
         "one group, so ", samples_in[root], " of the ", dataset.samples.size(),
         " samples would be. ",
         "If it stands in for a missing view, remove it: a view may simply be absent");
  }
}

}  // namespace mvtta
