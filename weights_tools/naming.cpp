#include "weights_tools/naming.h"

#include <algorithm>
#include <limits>
#include <set>

#include "core/error.h"
#include "core/progress.h"

namespace mvtta {
namespace {

constexpr const char* kWholeModelAdvice =
    " (if it holds a whole model, save that model's state_dict())";

std::vector<Naming> known_namings() {
  std::vector<Naming> namings;
  for (const Family* family : kFamilies) {
    for (const Convention& convention : family->conventions)
      namings.push_back({family, convention});
  }
  return namings;
}

std::string without_wrappers(const std::string& name) {
  static const std::set<std::string> wrappers = {"module", "_orig_mod", "_fsdp_wrapped_module",
                                                 "_checkpoint_wrapped_module"};
  std::istringstream parts(name);
  std::string kept;
  for (std::string part; std::getline(parts, part, '.');) {
    if (!wrappers.contains(part)) kept += (kept.empty() ? "" : ".") + part;
  }
  return kept;
}

// How many of these names the file has under each prefix.
std::map<std::string, Index> count_by_prefix(const StoredTensors& tensors,
                                             const std::set<std::string, std::less<>>& wanted) {
  std::map<std::string, Index> counts;
  for (const auto& entry : tensors) {
    const std::string_view name = entry.first;
    for (std::size_t start = 0; start < name.size(); ++start) {
      const bool after_dot = start == 0 || name[start - 1] == '.';
      if (after_dot && wanted.contains(name.substr(start))) ++counts[std::string(name, 0, start)];
    }
  }
  return counts;
}

// For each prefix under which the file has half of the family's landmarks or more, how many it
// lacks. The classifier counts as one more, so that a whole network is preferred to a bare one.
std::map<std::string, Index> missing_by_prefix(const StoredTensors& tensors, const Naming& naming) {
  std::set<std::string, std::less<>> wanted;
  for (const std::string& name : naming.family->landmarks) wanted.insert(naming.theirs(name));
  const std::string classifier = naming.theirs(naming.family->classifier + ".weight");
  std::map<std::string, Index> missing;
  for (const auto& entry : count_by_prefix(tensors, wanted)) {
    const auto has = [&](const std::string& name) { return tensors.contains(entry.first + name); };
    if (2 * entry.second < std::ssize(wanted)) continue;
    if (!std::ranges::all_of(naming.convention.marks, has)) continue;
    missing[entry.first] = std::ssize(wanted) - entry.second + (has(classifier) ? 0 : 1);
  }
  return missing;
}

// Of a network and its moving average, training scripts evaluate the former unless told not to.
Naming choose_among(const std::map<std::string, Naming>& by_prefix) {
  if (by_prefix.size() == 1) return by_prefix.begin()->second;
  std::vector<Naming> plain;
  std::string prefixes;
  for (const auto& [prefix, naming] : by_prefix) {
    if (prefix.find("ema") == std::string::npos) plain.push_back(naming);
    prefixes += (prefixes.empty() ? "" : ", ") + prefix + "*";
  }
  const std::string choice = concat("holds several networks (", printable(prefixes), ")");
  if (plain.size() != 1) fail("it ", choice, ": pick one with `mvtta convert --prefix`");
  warn(concat("the checkpoint ", choice, "; taking ", printable(plain[0].prefix),
              "*, where `mvtta convert --prefix` can take another"));
  return plain[0];
}

// The one linear layer in the head, wherever it lies, as in Sequential(Dropout, Linear). Of a head
// with more layers, the tensors do not tell what comes between them.
std::string find_classifier(const StoredTensors& tensors, const std::string& head) {
  std::vector<std::string> names;  // in order, so a bias comes before its weight
  for (const auto& entry : tensors) {
    if (entry.first.starts_with(head)) names.push_back(entry.first);
  }
  if (names.size() != 2) return "";
  const std::string module = names[0].substr(0, names[0].rfind('.'));
  const bool linear = names[0] == module + ".bias" && names[1] == module + ".weight" &&
                      tensors.at(names[1]).shape.size() > 1;
  return linear ? module : "";
}

}  // namespace

std::string Naming::theirs(const std::string& ours) const {
  const std::string& our_classifier = family->classifier;
  if (!classifier.empty() && ours.starts_with(our_classifier + ".")) {
    return classifier + ours.substr(our_classifier.size());
  }
  std::string name = "^" + ours;
  for (const auto& [from, to] : convention.renames) {
    if (const auto at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
  }
  return prefix + name.substr(name.starts_with('^') ? 1 : 0);
}

// It is the outermost module around the usual classifier that holds no part of the backbone.
std::string Naming::head_module() const {
  const Naming bare = {family, convention};
  const std::string usual = bare.theirs(family->classifier + ".weight");
  std::string module;
  const auto is_inside = [&](const std::string& name) {
    return bare.theirs(name).starts_with(module);
  };
  while (std::ranges::any_of(family->landmarks, is_inside))
    module = usual.substr(0, usual.find('.', module.size()) + 1);
  const std::size_t base =
      prefix.ends_with(convention.base_model) ? convention.base_model.size() : 0;
  return prefix.substr(0, prefix.size() - base) + module;
}

std::vector<std::string> Naming::parts_of(const std::string& ours) const {
  const std::vector<std::string>& stacked = convention.stacked;
  const std::string name = theirs(ours);
  const auto at = stacked.empty() ? std::string::npos : name.find(stacked[0], prefix.size());
  if (at == std::string::npos) return {name};
  std::vector<std::string> parts(stacked.size(), name);
  for (std::size_t i = 0; i < parts.size(); ++i)
    parts[i].replace(at, stacked[0].size(), stacked[i]);
  return parts;
}

StoredTensors without_wrappers(const StoredTensors& tensors) {
  StoredTensors renamed;
  for (const auto& [name, tensor] : tensors) {
    if (!renamed.emplace(without_wrappers(name), tensor).second) {
      fail("tensor ", printable(without_wrappers(name)), " is there twice, in different wrappers");
    }
  }
  return renamed;
}

Naming recognise_naming(const StoredTensors& tensors, const std::string& prefix) {
  const std::string start = prefix.empty() ? "" : without_wrappers(prefix) + ".";
  std::map<std::string, Naming> best;  // by prefix
  Index fewest = std::numeric_limits<Index>::max();
  for (Naming naming : known_namings()) {
    for (const auto& [found, missing] : missing_by_prefix(tensors, naming)) {
      if (missing > fewest || !found.starts_with(start)) continue;
      if (missing < fewest) best.clear();
      fewest = missing;
      naming.prefix = found;
      best.emplace(found, naming);
    }
  }
  if (!best.empty()) {
    Naming naming = choose_among(best);
    naming.classifier = find_classifier(tensors, naming.head_module());
    return naming;
  }
  if (tensors.empty()) fail("it holds no tensors", kWholeModelAdvice);
  Names known;
  for (const Family* family : kFamilies) known.push_back(family->name);
  fail("it holds none of ", joined(known), ", with torchvision's, timm's or transformers' names",
       start.empty() ? "" : " under " + start + "*", "; its first tensor is ",
       printable(tensors.begin()->first), kWholeModelAdvice);
}

}  // namespace mvtta
