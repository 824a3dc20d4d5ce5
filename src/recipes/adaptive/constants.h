// The constants of the adaptive recipe's heads, which are the same for every data set.
#pragma once

#include "recipes/settings.h"

namespace mvtta {

struct Constants {
  double penalty = 0.03;  // on the heads' weights, for rows whose mean squared length is 1
  double own_share = 1;   // how much a view's own weights count beside the shared ones

  // The heads' training stops by the out-of-fold cross-entropy, or else by the squared error, once
  // that has not fallen for so many steps.
  bool stops_by_cross_entropy = true;
  Index patience = 6;

  Index most_classes_scaled = 64;  // matrix scaling grows as their square, so more go without it
};

// `select` fits a saved model's heads again for their out-of-fold logits. Those describe the saved
// heads only if they are fitted in the same way, so each model keeps the constants of its edition.
inline Constants constants_of(const Settings& settings) {
  return settings.edition == 1 ? Constants{0.5, 0.5, false, 3, 0} : Constants{};
}

}  // namespace mvtta
