// Runs a head for whatever a metric needs besides the logits, and applies the metric's formula.
// The evaluation and `predict` both come through here.
#pragma once

#include "method/metrics.h"
#include "training/head_runner.h"

namespace mvtta {

// Some images, as one head sees them.
struct HeadInputs {
  HeadRunner& head;
  FeatureRows features;
  std::vector<Logits> logits;  // the head's own, or out-of-fold ones that stand in for them
  std::function<FloatRows()> nudged_logits;  // ODIN's passes, which are run only if needed
};

// One value for each image. The seed draws the masks of MC dropout.
std::vector<double> measure_uncertainty(const Metric& metric, const HeadInputs& inputs,
                                        std::uint64_t seed);

}  // namespace mvtta
