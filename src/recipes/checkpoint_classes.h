// For --head checkpoint: which class each logit of a checkpoint's own classifier stands for.
#pragma once

#include "dataset/catalog.h"
#include "method/evaluation/results.h"
#include "models/weights.h"

namespace mvtta {

// Gives the data the checkpoint's classes, in the order of its logits. Their names come from the
// user's `file` if that is not empty, or else from the checkpoint, or else from the data, with a
// note. The checkpoint may have classes that the data lacks.
void take_checkpoint_classes(Catalog& data, const Weights& weights, const std::string& file);

// Empty, or a sentence if the answers would be far better with the classes in another order.
std::string order_note(const SampleSet& set, const Decisions& answers);

}  // namespace mvtta
