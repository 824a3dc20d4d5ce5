// A threshold that new values seldom exceed, from values that come in groups.
#pragma once

#include <vector>

#include "core/index.h"

namespace mvtta {

struct GroupedValue {
  double value = 0;
  Index group = 0;
};

// On average, at most a share `rate` of the values of new groups lie above the result. Where the
// groups are fewer than 1 / rate - 1, that assumes a tail which falls at least exponentially.
// The result is infinite if the rate is 0, or if there are not two groups.
double upper_quantile(std::vector<GroupedValue> values, double rate);

}  // namespace mvtta
