// Tests a model on samples of classes that it lacks.
#pragma once

#include "method/evaluation/unknown.h"
#include "recipes/experiment.h"

namespace mvtta {

// Sets the `tested` ones among the `unknown` samples against the experiment's own test samples,
// under novelty and under each of these metrics. `source` is the one that the experiment has.
UnknownResult test_unknown_classes(Experiment& experiment, FeatureSource& source, Dataset unknown,
                                   const Subset& tested, const Names& metrics);

}  // namespace mvtta
