#include "dataset/remarks.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/progress.h"
#include "formats/text.h"

namespace mvtta {
namespace {

std::string up_to_ten(const Names& names) {
  constexpr Index kShown = 10;
  if (std::ssize(names) <= kShown) return joined(names);
  return concat(joined({names.begin(), names.begin() + kShown}), " and ", names.size() - kShown,
                " more");
}

Names classes_missing_from(const SampleSet& set, const Subset& samples) {
  std::vector<bool> present(set.class_count());
  for (const Index sample : samples) present[set.samples[sample].label] = true;
  Names missing;
  for (Index c = 0; c < set.class_count(); ++c) {
    if (!present[c]) missing.push_back(set.classes[c]);
  }
  return missing;
}

std::string untrained_note(const SampleSet& set, const std::vector<Split>& splits) {
  std::set<std::string> untrained;
  for (const Split& split : splits) {
    if (split.train.empty()) return "";  // new data for a saved model
    for (const std::string& name : classes_missing_from(set, split.train)) untrained.insert(name);
  }
  if (untrained.empty()) return "";
  return concat("no training sample", splits.size() > 1 ? ", in some folds," : "",
                " has the class: ", up_to_ten({untrained.begin(), untrained.end()}));
}

std::string untested_note(const Catalog& set, const Names& untested) {
  if (untested.empty()) return "";
  const bool has_samples = untested.size() > classes_missing_from(set, all_samples(set)).size();
  return concat(
      "the accuracy says nothing of ", untested.size(), " of the ",
      set.classes.size() + set.lost_classes.size(),
      " classes, which no test sample has: ", up_to_ten(untested),
      has_samples ? ". Macro figures count a class that has samples but is not tested as 0" : "");
}

std::string merged_note(const Catalog& set) {
  std::set<Index> merged;
  for (Index i = 0; i < std::ssize(set.groups_before_merging); ++i) {
    if (set.samples[i].group != set.groups_before_merging[i])
      merged.insert(set.groups_before_merging[i]);
  }
  if (merged.empty()) return "";
  return concat(merged.size(), " group(s) share an identical image with another, and were merged ",
                "with it; `mvtta data` lists the images");
}

// The samples that are in no part of the split, and a note that pairs each with its relative.
std::pair<Names, std::string> leaking_samples(const Catalog& set, const Split& split) {
  std::set<std::string> already_named;
  for (const LeftOut& some : set.left_out)
    already_named.insert(some.names.begin(), some.names.end());
  std::vector<bool> placed(set.samples.size());
  std::vector<std::string> relative(set.groups.size());
  for (const Index sample : split.test) placed[sample] = true;
  for (const Index sample : split.train_and_validation()) {
    placed[sample] = true;
    relative[set.samples[sample].group] = concat(" (with ", set.samples[sample].name, ')');
  }
  Names names;
  Names pairs;
  for (const Index i : all_samples(set)) {
    if (placed[i] || already_named.contains(set.samples[i].name)) continue;
    names.push_back(set.samples[i].name);
    pairs.push_back(names.back() + relative[set.samples[i].group]);
  }
  return {names, up_to_ten(pairs)};
}

}  // namespace

Remarks remark_on(const Catalog& set, const std::vector<Split>& splits, Names notes,
                  const Names& given) {
  Remarks remarks = {.notes = set.notes};
  for (const LeftOut& some : set.left_out) {
    remarks.left_out[some.reason] = some.names;
    remarks.notes.push_back(to_string(some));
  }

  if (const auto [names, examples] = leaking_samples(set, splits.front()); !names.empty()) {
    const std::string reason =
        "samples that share an image or a group with those that the model was fitted on";
    remarks.left_out[reason] = names;
    notes.push_back(concat("left out ", reason, " (", names.size(), "): ", examples));
  }
  // Under --folds every sample is tested, and a split without test samples gives no figures.
  const Subset tested = splits.size() > 1 ? all_samples(set) : splits.front().test;
  if (!tested.empty()) remarks.untested_classes = classes_missing_from(set, tested);
  append(remarks.untested_classes, set.lost_classes);
  remarks.lost_classes = std::ssize(set.lost_classes);
  notes.push_back(untested_note(set, remarks.untested_classes));
  notes.push_back(untrained_note(set, splits));
  notes.push_back(merged_note(set));

  std::erase(notes, "");
  for (const std::string& note : notes) {
    if (position_of(note, given) < 0) warn(note);
  }
  append(remarks.notes, notes);
  return remarks;
}

}  // namespace mvtta
