// Finds the lowest threshold at which labelled samples show that a promise is kept.
#pragma once

#include "method/evaluation/replay.h"
#include "method/promise/deferring.h"

namespace mvtta {

// For a DeferringPolicy that follows `policy`. The logits of these samples must come from a
// classifier that was not trained on their groups.
Certificate certify(const Policy& policy, const Outputs& outputs, const Subset& samples,
                    const Promise& promise);

// How many groups it takes if every sample is answered, and none wrongly.
Index fewest_groups(const Promise& promise);

}  // namespace mvtta
