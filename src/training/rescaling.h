// The paper's head starts from weights, and takes steps, that suit features like those of an
// ImageNet backbone. From very different ones it learns nothing, unless they are rescaled.
#pragma once

#include <optional>

#include "features/feature_row.h"
#include "models/head.h"

namespace mvtta {

// Gives each feature of these rows a mean of 0 and a deviation of about 1.
Rescaling standardising(const FeatureRows& rows);

// Nothing if the head can take these rows as they are. Otherwise what standardises them.
std::optional<Rescaling> needed_rescaling(const FeatureRows& rows);

// Makes a head that was trained on rescaled features give the same logits for the plain ones.
void absorb(const Rescaling& rescaling, Head& head);

}  // namespace mvtta
