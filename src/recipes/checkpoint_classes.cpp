#include "recipes/checkpoint_classes.h"

#include <set>

#include "dataset/splits.h"
#include "formats/files.h"
#include "formats/text.h"

namespace mvtta {
namespace {

const char* const kRemedy = "--classes FILE names the class of each logit, one a line";

// Lines may end in any way, and empty ones are passed over.
Names read_class_names(const std::string& file) {
  const std::string text = read_file(file);
  if (!is_utf8(text) || text.find('\0') != std::string::npos)
    fail(file, ": this is not UTF-8 text; save it as that, with one class a line");
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  Names names;
  for (std::size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
       start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view name = trimmed(std::string_view(text).substr(start, end - start));
    if (!name.empty()) names.emplace_back(name);
    start = end + 1;
  }
  return names;
}

// transformers calls the classes LABEL_0, LABEL_1, ... unless it is given their names.
bool says_nothing(const Names& names, const Names& labels) {
  for (Index k = 0; k < std::ssize(names); ++k) {
    if (names[k] != concat("LABEL_", k)) return false;
  }
  return names.empty() || position_of(labels.front(), names) < 0;
}

// A single logit stands for two classes. A single name is that of the class which it speaks for.
void name_other_class(Names& names, const Names& labels) {
  if (labels.size() != 2) return;
  const bool is_first = name_key(names.front()) == name_key(labels.front());
  names.insert(names.begin(), labels[is_first ? 1 : 0]);
}

// Each label must be the name of just one logit. Other names may recur, as "crane" does among
// ImageNet's, and are then told apart by their number.
void match_labels(Names& names, const Names& labels, const std::string& source) {
  std::multiset<std::string> keys;
  for (const std::string& name : names) keys.insert(name_key(name));
  Names unknown;
  for (const std::string& label : labels) {
    const std::size_t count = keys.count(name_key(label));
    if (count > 1) fail(source, " names the class \"", label, "\" for ", count, " logits");
    if (count == 0) unknown.push_back('"' + label + '"');
  }
  if (!unknown.empty()) {
    fail("the data has the class ", first_few(unknown), ", but ", source, " names only ",
         first_few(names, 10), "; ", kRemedy, ", as the data spells it");
  }
  for (Index k = 0; k < std::ssize(names); ++k) {
    if (keys.count(name_key(names[k])) > 1) names[k] += concat(" (logit ", k, ')');
  }
}

void take_classes_in_order(Catalog& data, const Weights& weights) {
  if (data.class_count() != std::max<Index>(weights.classes, 2)) {
    fail("the checkpoint has ", weights.classes, " logit(s) and does not name their classes, but ",
         "the data has ", data.class_count(), " classes; ", kRemedy);
  }
  data.add_note(concat("the checkpoint does not name its classes, so its logits are taken as the ",
                       "data's, in this order: ", first_few(data.classes, 12), "; ", kRemedy));
}

}  // namespace

void take_checkpoint_classes(Catalog& data, const Weights& weights, const std::string& file) {
  if (weights.classes == 0) {
    fail(
        "--head checkpoint: the checkpoint has no classifier that is one linear layer with a bias; "
        "give a "
        "fine-tuned one with --weights, or leave --head out to train a head");
  }
  if (file.empty() && weights.may_have_other_names) {
    fail(
        "--head checkpoint: the checkpoint's class names are not known, since an earlier mvtta "
        "converted it, or its config.json lies beside several checkpoints; ",
        kRemedy);
  }
  if (file.empty() && says_nothing(weights.class_names, data.classes))
    return take_classes_in_order(data, weights);

  Names names = file.empty() ? weights.class_names : read_class_names(file);
  const std::string source = file.empty() ? "the checkpoint's config.json" : file;
  if (weights.classes == 1 && names.size() == 1) name_other_class(names, data.classes);
  if (std::ssize(names) != std::max<Index>(weights.classes, 2)) {
    fail(source, " names ", names.size(), " classes, but the checkpoint has ", weights.classes,
         " logit(s); ", kRemedy);
  }
  match_labels(names, data.classes, source);
  renumber(data, names, Names(data.views));
}

// Each class is paired with the answer that its samples get most often, if no other class has a
// better claim to that. The note comes if those pairs hold far more samples than are right.
std::string order_note(const SampleSet& set, const Decisions& answers) {
  const Confusion counts = confusion(set, answers);
  std::vector<std::pair<std::pair<Index, Index>, double>> cells(counts.begin(), counts.end());
  std::ranges::stable_sort(cells, std::greater(), [](const auto& cell) { return cell.second; });
  std::set<Index> labels, taken;
  Names swaps;
  double paired = 0;
  for (const auto& [cell, count] : cells) {
    const auto [label, answer] = cell;
    if (labels.contains(label) || taken.contains(answer)) continue;
    labels.insert(label);
    taken.insert(answer);
    paired += count / answers.size();
    if (label != answer) swaps.push_back(set.classes[label] + " as " + set.classes[answer]);
  }
  constexpr double kFarMore = 0.25;
  constexpr double kMost = 0.6;
  if (paired < kMost || paired < score(set, answers).accuracy + kFarMore) return "";
  return concat("the checkpoint mostly answers ", first_few(swaps),
                ", so its classes may be in another order; ", kRemedy);
}

}  // namespace mvtta
