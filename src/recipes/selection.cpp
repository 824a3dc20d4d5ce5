#include "recipes/selection.h"

#include "recipes/paper.h"
#include "recipes/promise.h"

namespace mvtta {

const Gate& Selection::gate(const std::string& metric) const {
  const auto found = std::ranges::find(gates, metric, &Gate::name);
  if (found != gates.end()) return *found;
  fail("no gate has been chosen for ", metric, ": run `mvtta select` with it in --metrics");
}

Evaluation Selection::evaluate(Outputs outputs, const Split& split,
                               const Settings& settings) const {
  if (own_policy) outputs.fusion = fusion_of(*own_policy);
  Evaluation evaluation = evaluate_on_test_samples(outputs, split, *this);
  if (own_policy) {
    evaluation.add(own_policy->name, replay(*own_policy, outputs, split.test));
    own_policy->add_results(outputs, split.test, settings, evaluation);
  } else {
    const Gate& headline = gate(settings.metric);
    const auto source = settings.tau ? ThresholdSource::kHand : ThresholdSource::kValidation;
    evaluation.threshold =
        test_threshold(rule_of(headline), headline.tau, source, outputs, split.test);
  }
  if (deferring) add_promise_results(*deferring, outputs, split.test, settings, evaluation);
  return evaluation;
}

}  // namespace mvtta
