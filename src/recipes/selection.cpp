#include "recipes/selection.h"

#include "recipes/paper.h"

namespace mvtta {

Evaluation Selection::evaluate(Outputs outputs, const Split& split,
                               const Settings& settings) const {
  if (own_policy) outputs.fusion = fusion_of(*own_policy);
  Evaluation evaluation = evaluate_on_test_samples(outputs, split, *this);
  if (own_policy) {
    evaluation.add(own_policy->name, replay(*own_policy, outputs, split.test));
    own_policy->add_results(outputs, split.test, settings, evaluation);
  }
  return evaluation;
}

}  // namespace mvtta
