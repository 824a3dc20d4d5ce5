#include "dataset/unknown_classes.h"

#include <set>

#include "formats/text.h"

namespace mvtta {
namespace {

// Drops all other samples, with whatever else is listed sample by sample.
void keep_samples(Dataset& data, const std::vector<Index>& kept) {
  data.samples = items_at(data.samples, kept);
  data.groups_before_merging = items_at(data.groups_before_merging, kept);
  if (!data.sketches.empty()) data.sketches = items_at(data.sketches, kept);
}

}  // namespace

Names with_unknown_classes(Names classes, const SampleSet& set) {
  std::set<std::string> keys;
  for (const std::string& name : classes) keys.insert(name_key(name));
  for (const std::string& name : set.classes) {
    if (!keys.contains(name_key(name))) classes.push_back(name);
  }
  return classes;
}

Dataset take_unknown_classes(Dataset& data, Index known) {
  if (data.class_count() == known) return {};
  Subset of_known;
  Subset of_unknown;
  for (Index i = 0; i < std::ssize(data.samples); ++i)
    (data.samples[i].label < known ? of_known : of_unknown).push_back(i);

  Dataset unknown = data;
  keep_samples(unknown, of_unknown);
  unknown.classes.erase(unknown.classes.begin(), unknown.classes.begin() + known);
  for (Sample& sample : unknown.samples) sample.label -= known;
  keep_samples(data, of_known);
  data.classes.resize(known);
  return unknown;
}

}  // namespace mvtta
