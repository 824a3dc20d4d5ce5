// Prepares another model's logits for the adaptive policy, which needs honest probabilities.
#pragma once

#include "method/matrix.h"
#include "method/split.h"
#include "models/head.h"

namespace mvtta {

// The samples that calibrate the logits and choose the policy. A model is too sure of the samples
// that it was trained on, so where the user marks validation samples, those serve alone. Otherwise
// mvtta drew them from the training samples, and the two kinds are alike.
Subset samples_to_fit_on(const SampleSet& set, const Split& split);

// Logits [images, classes] for every image, calibrated on these samples alone. The default view's
// are only multiplied by a number, so its answers stay the model's own.
Matrix calibrated_logits(const SampleSet& set, const Matrix& logits, const Subset& samples);

// A head for each view, which gives those logits directly. `head` is the one layer that gave
// `logits`.
std::vector<Head> calibrated_heads(const Head& head, const SampleSet& set, const Matrix& logits,
                                   const Subset& samples);

}  // namespace mvtta
