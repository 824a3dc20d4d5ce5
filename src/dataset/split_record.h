// What a model remembers of its split, so that it is never tested on what it was trained on.
// It keeps hashes, since a model may be passed on and the names may be patients'.
#pragma once

#include <array>
#include <map>
#include <set>

#include "dataset/dataset.h"
#include "method/split.h"

namespace mvtta {

struct PartRecord {
  std::set<std::string> images;  // of each picture
  std::set<std::string> groups;  // of each group's name, if the user named groups
  // Of each sample's name. Only a model of format version 1 has these, and it has no `images`.
  std::set<std::string> samples;
  // Under the hash of each sample's name. Only a model of given features has these.
  std::map<std::string, Sketch> sketches;
};

using SplitRecord = std::array<PartRecord, 3>;  // training, validation and test

// Names that differ only in case, outer spaces or Unicode form have the same hash.
std::string hash_of_name(const std::string& name);

// Adds the split's samples to the record. Groups that share images must have been merged.
void record_split(const Dataset& dataset, const Split& split, SplitRecord& record);

// Each sample of the record goes where it went before. A new one follows the `split` column or,
// without that, is tested. But one that shares an image or a group with the training or
// validation samples is in no part at all.
Split recall_split(const Dataset& dataset, const SplitRecord& record);

// Takes out of the split those training and validation samples that are not in the record, and
// gives their names. Only the `split` column put them there: the model has never seen them.
Names remove_unseen_fitting_samples(const Dataset& dataset, const SplitRecord& record,
                                    Split& split);

// Empty, or a sentence on why the record cannot rule out a leak into this data.
std::string recall_note(const Dataset& dataset, const SplitRecord& record);

}  // namespace mvtta
