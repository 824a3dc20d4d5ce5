// All that a model says of every view, for a table that can be examined elsewhere.
#pragma once

#include "recipes/experiment.h"

namespace mvtta {

// The logits and uncertainties of all views of these samples, as the model's recipe reads them: out
// of fold where it chooses its policy on such logits. Under `run`, call it before `select` has
// used those up.
//
// ODIN costs three backbone passes an image. So without `odin_everywhere` it is measured only where
// it decides something, and is NaN elsewhere.
Outputs every_output(Experiment& experiment, const Split& samples, bool odin_everywhere);

}  // namespace mvtta
