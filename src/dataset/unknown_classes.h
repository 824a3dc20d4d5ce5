// Samples of classes that a model lacks, which are tested apart from all others.
#pragma once

#include "dataset/dataset.h"

namespace mvtta {

// The model's classes, followed by those of the set that it lacks.
Names with_unknown_classes(Names classes, const SampleSet& set);

// Moves the samples of all classes after the first `known` into a data set of their own, which has
// just those classes. Images and groups keep their numbers in both.
Dataset take_unknown_classes(Dataset& data, Index known);

}  // namespace mvtta
