#include "dataset/split_record.h"

#include <algorithm>
#include <iomanip>
#include <utility>

#include "core/error.h"
#include "dataset/splits.h"
#include "formats/sha256.h"
#include "formats/text.h"

namespace mvtta {
namespace {

// Of a SHA-256. Between a million images and a million others, a false match has odds of 5e-8.
constexpr Index kHashBytes = 8;

std::string short_hash(const ContentHash& hash) {
  std::string digits;
  for (const std::uint8_t byte : std::span(hash).first(kHashBytes)) {
    digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return digits;
}

std::vector<std::string> image_hashes(const Dataset& dataset, const Sample& sample) {
  std::vector<std::string> hashes;
  for (const Index image : sample.images) {
    if (image != kNone) hashes.push_back(short_hash(dataset.images[image].picture));
  }
  return hashes;
}

std::string group_hash(const Dataset& dataset, Index sample) {
  return hash_of_name(dataset.groups[dataset.groups_before_merging[sample]]);
}

bool knows_names_only(const SplitRecord& record) { return !record[0].samples.empty(); }

// How far rounding may have moved a sketch: 2%, but far less than two groups of one class usually
// lie apart, so that another sample is not taken for a copy.
double rounding_tolerance(const Dataset& dataset) {
  constexpr double kMost = 0.02;
  constexpr double kShareOfUsual = 0.2;
  std::vector<Index> last_of_class(dataset.class_count(), kNone);
  std::vector<double> distances;
  for (Index i = 0; i < std::ssize(dataset.sketches); ++i) {
    const Index last = std::exchange(last_of_class[dataset.samples[i].label], i);
    if (last != kNone && dataset.samples[last].group != dataset.samples[i].group)
      distances.push_back(distance_between(dataset.sketches[last], dataset.sketches[i]));
  }
  if (distances.empty()) return kMost;
  std::ranges::sort(distances);
  return std::min(kMost, kShareOfUsual * distances[distances.size() / 2]);
}

// A name alone proves nothing, since other data may use it again. Nor does a sketch alone, since
// among many samples some are alike by chance.
bool is_rounded_copy(const Dataset& dataset, Index sample, const PartRecord& part,
                     double tolerance) {
  if (dataset.sketches.empty()) return false;
  const auto found = part.sketches.find(hash_of_name(dataset.samples[sample].name));
  return found != part.sketches.end() &&
         distance_between(found->second, dataset.sketches[sample]) <= tolerance;
}

// How a sample stands to the samples of one part of the record.
enum class Likeness { kNone, kRelated, kSame };

Likeness match(const Dataset& dataset, Index i, const PartRecord& part, double tolerance) {
  const Sample& sample = dataset.samples[i];
  const bool by_name = !part.samples.empty();
  if (by_name && part.samples.contains(hash_of_name(sample.name))) return Likeness::kSame;
  const std::vector<std::string> images = image_hashes(dataset, sample);
  const auto known = [&](const std::string& image) { return part.images.contains(image); };
  if (std::ranges::all_of(images, known)) return Likeness::kSame;
  if (std::ranges::any_of(images, known)) return Likeness::kRelated;
  if (is_rounded_copy(dataset, i, part, tolerance)) return Likeness::kSame;
  const bool same_group =
      (dataset.named_groups || by_name) && part.groups.contains(group_hash(dataset, i));
  return same_group ? Likeness::kRelated : Likeness::kNone;
}

// The samples that are new to the model, but are named as one that it was fitted on.
Names namesakes(const Dataset& dataset, const SplitRecord& record) {
  const double tolerance = rounding_tolerance(dataset);
  Names names;
  for (Index i = 0; i < std::ssize(dataset.sketches); ++i) {
    const std::string name = hash_of_name(dataset.samples[i].name);
    if (!record[0].sketches.contains(name) && !record[1].sketches.contains(name)) continue;
    const auto lacks = [&](const PartRecord& part) {
      return match(dataset, i, part, tolerance) == Likeness::kNone;
    };
    if (std::ranges::all_of(record, lacks)) names.push_back(dataset.samples[i].name);
  }
  return names;
}

}  // namespace

std::string hash_of_name(const std::string& name) {
  return short_hash(Sha256().add("mvtta name: ").add(name_key(name)).digest());
}

void record_split(const Dataset& dataset, const Split& split, SplitRecord& record) {
  for (Index part = 0; part < std::ssize(kParts); ++part) {
    for (const Index i : split.*kParts[part]) {
      for (const std::string& hash : image_hashes(dataset, dataset.samples[i]))
        record[part].images.insert(hash);
      if (dataset.named_groups) record[part].groups.insert(group_hash(dataset, i));
      if (!dataset.sketches.empty())
        record[part].sketches.try_emplace(hash_of_name(dataset.samples[i].name),
                                          dataset.sketches[i]);
    }
  }
}

Split recall_split(const Dataset& dataset, const SplitRecord& record) {
  const double tolerance = rounding_tolerance(dataset);
  std::vector<Placement> placements;
  for (const Index i : all_samples(dataset)) {
    const Index given = part_of(dataset.samples[i].split);
    Index part = 0;
    Likeness found = match(dataset, i, record[part], tolerance);
    while (found == Likeness::kNone && part < kTestPart)
      found = match(dataset, i, record[++part], tolerance);
    if (found == Likeness::kNone) part = given;

    // The user's word that a sample is for testing keeps it from choosing anything.
    const bool meant_for_later = dataset.has_split() && given > part;
    placements.push_back(
        {part, part != kTestPart && (found == Likeness::kRelated || meant_for_later)});
  }
  return split_without_leaks(dataset, placements);
}

Names remove_unseen_fitting_samples(const Dataset& dataset, const SplitRecord& record,
                                    Split& split) {
  const double tolerance = rounding_tolerance(dataset);
  Names unseen;
  for (Index part = 0; part < kTestPart; ++part) {
    std::erase_if(split.*kParts[part], [&](Index i) {
      if (match(dataset, i, record[part], tolerance) == Likeness::kSame) return false;
      unseen.push_back(dataset.samples[i].name);
      return true;
    });
  }
  return unseen;
}

std::string recall_note(const Dataset& dataset, const SplitRecord& record) {
  if (knows_names_only(record)) {
    return "this model is of format version 1, which knows its training samples by name alone: a "
           "new sample of the same name is not tested, and a renamed one is. Train it again to "
           "have it go by the images";
  }
  Names doubts;
  if (const Names names = namesakes(dataset, record); !names.empty()) {
    doubts.push_back(concat(names.size(),
                            " sample(s) are named as one that the model was fitted on, but have "
                            "other features, and so count as new (",
                            first_few(names),
                            "). If they are the same samples, the figures are wrong: give the "
                            "features that the model was trained on, or train it again"));
  }
  if (!record[0].groups.empty() && !dataset.named_groups) {
    doubts.emplace_back(
        "the model's training data named its groups and this data does not, so a new sample of a "
        "training group cannot be recognised and is tested. The intervals also take each sample as "
        "independent, and are too narrow if several are of one group");
  }
  return joined(doubts, ". Also, ");
}

}  // namespace mvtta
