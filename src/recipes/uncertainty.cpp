#include "recipes/uncertainty.h"

#include "core/random.h"

namespace mvtta {

std::vector<double> measure_uncertainty(const Metric& metric, const HeadInputs& inputs,
                                        std::uint64_t seed) {
  std::vector<double> values;
  const auto measure_next = [&](std::span<const float> needed) {
    values.push_back(metric.uncertainty(inputs.logits[values.size()], widen(needed)));
  };
  HeadRunner& head = inputs.head;
  if (metric.needs == Needs::kLastInput) {
    head.run(inputs.features, [&](auto, auto last_input) { measure_next(last_input); });
  } else if (metric.needs == Needs::kDropoutPasses && head.head().dropout > 0) {
    head.run_with_dropout(inputs.features, kDropoutPasses, derive_seed(seed, "mcd"), measure_next);
  } else if (metric.needs == Needs::kNudgedLogits) {
    for (const std::span<const float> nudged : inputs.nudged_logits()) measure_next(nudged);
  } else {
    while (values.size() < inputs.logits.size()) measure_next({});
  }
  return values;
}

}  // namespace mvtta
