// The adaptive recipe's heads: one linear layer for each view, trained together and calibrated.
#pragma once

#include "method/evaluation/results.h"
#include "recipes/settings.h"
#include "training/head_runner.h"

namespace mvtta {

struct ViewHeads {
  std::vector<Head> heads;
  Matrix out_of_fold;  // logits [images, classes], from fits that never saw the image's group
  std::vector<Epoch> training;
};

// `features` has a row for each image of the set. Only those of `samples` are read.
// `calibration_samples` are those among them that calibrate the heads. Unless `columns` is 0, the
// heads give no weight to any feature after the first so many.
ViewHeads train_view_heads(Backend& backend, const SampleSet& set, const Subset& samples,
                           const FeatureRows& features, const Settings& settings,
                           const Subset& calibration_samples, Index columns = 0);

}  // namespace mvtta
