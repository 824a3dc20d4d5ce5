#include "dataset/splits.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "formats/text.h"

namespace mvtta {
namespace {

// Where each name stands among the model's, whatever its case or Unicode form.
std::vector<Index> positions(const std::vector<std::string>& names,
                             const std::vector<std::string>& known, const std::string& kind) {
  std::map<std::string, Index> places;
  for (Index i = 0; i < std::ssize(known); ++i) places.emplace(name_key(known[i]), i);
  for (Index i = 0; i < std::ssize(known); ++i) places[known[i]] = i;
  std::vector<Index> result;
  for (const std::string& name : names) {
    const auto found = places.find(places.contains(name) ? name : name_key(name));
    if (found == places.end())
      fail("the model has no ", kind, " \"", name, "\", only ", joined(known));
    result.push_back(found->second);
  }
  return result;
}

Split given_split(const SampleSet& set, std::uint64_t seed) {
  std::vector<Placement> placements;
  placements.reserve(set.samples.size());
  for (const Sample& sample : set.samples) placements.push_back({part_of(sample.split)});
  Split split = split_without_leaks(set, placements);
  if (split.train.empty()) {
    fail(
        "no sample has the split \"train\". Stage 1 needs such samples even where no head is "
        "trained, so mark some that are not tested");
  }
  return with_validation(set, std::move(split), seed);
}

}  // namespace

void require_classes_and_views(const SampleSet& set) {
  if (set.class_count() < 2) fail("there is only one class, ", set.classes.front());
  if (set.view_count() < 2)
    fail("there is only one view, ", set.views.front(), ": the method needs an extra view");
}

void renumber(SampleSet& set, const Names& classes, const Names& views) {
  const std::vector<Index> label = positions(set.classes, classes, "class");
  const std::vector<Index> view = positions(set.views, views, "view");
  if (view.front() != kDefaultView) fail("the model's default view is ", views.front());
  for (Sample& sample : set.samples) {
    std::vector<Index> images(views.size(), kNone);
    for (Index i = 0; i < std::ssize(view); ++i) images[view[i]] = sample.images[i];
    sample.images = std::move(images);
    sample.label = label[sample.label];
  }
  set.classes = classes;
  set.views = views;
}

std::vector<Split> make_splits(const Catalog& catalog, Index folds, std::uint64_t seed) {
  if (folds == 0) {
    return {catalog.has_split() ? given_split(catalog, seed) : holdout_split(catalog, seed)};
  }
  if (catalog.has_split())
    throw UsageError("--folds cannot be used on data that has a `split` column");
  return fold_splits(catalog, folds, seed);
}

void require_test_samples(const Split& split) {
  if (!split.test.empty()) return;
  fail(
      "no sample is left to test: all serve for training or validation, or share an image or a "
      "group with those that do");
}

Index part_of(GivenSplit given) {
  if (given == GivenSplit::kTrain) return 0;
  return given == GivenSplit::kVal ? 1 : kTestPart;
}

Split split_without_leaks(const SampleSet& set, const std::vector<Placement>& placements) {
  std::vector<Index> first_part_of_group(set.groups.size(), kTestPart);
  for (const Index i : all_samples(set)) {
    Index& first = first_part_of_group[set.samples[i].group];
    first = std::min(first, placements[i].part);
  }
  Split split;
  for (const Index i : all_samples(set)) {
    const auto [part, barred] = placements[i];
    if (!barred && part == first_part_of_group[set.samples[i].group])
      (split.*kParts[part]).push_back(i);
  }
  return split;
}

}  // namespace mvtta
