// The adaptive recipe's heads: one linear layer for each view, trained together and calibrated.
#pragma once

#include "method/evaluation/results.h"
#include "recipes/settings.h"
#include "training/ridge.h"

namespace mvtta {

struct ViewHeads {
  std::vector<Head> heads;
  Matrix out_of_fold;  // logits [images, classes], from fits that never saw the image's group
  std::vector<Epoch> training;
};

// `features` has a row for each image of the set. Only those of `samples` are read.
// `calibration_samples` are those among them that calibrate the heads. Each of the `sections` of a
// row is fitted apart. By default the whole row is one.
ViewHeads train_view_heads(Backend& backend, const SampleSet& set, const Subset& samples,
                           const FeatureRows& features, const Settings& settings,
                           const Subset& calibration_samples, std::vector<Section> sections = {});

}  // namespace mvtta
