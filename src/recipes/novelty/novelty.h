// Tells samples that are unlike all that a model was trained on. docs/unknown.md has the method.
#pragma once

#include "features/feature_row.h"
#include "recipes/model.h"

namespace mvtta {

// How strange a sample looks in the views that were taken. `features` has a row for each of
// seen.views. It is empty for a model that was saved before mvtta could tell.
std::optional<Novelty> novelty_of(const Model& model, const Seen& seen,
                                  const FeatureRows& features);

}  // namespace mvtta
