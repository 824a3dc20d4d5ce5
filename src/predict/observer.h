// From the features of a view to all that a policy reads of it.
#pragma once

#include "recipes/model.h"
#include "training/head_runner.h"

namespace mvtta {

// What a model makes of one image.
struct Observation {
  std::vector<float> features;
  std::vector<double> logits;
  double uncertainty = 0;  // only of a default view, and only if the policy has a metric
};

using Observed = std::shared_ptr<const Observation>;

// A model's heads at work.
class Observer {
 public:
  // The backend must outlive it. The model must have chosen its policy.
  Observer(Backend& backend, Model model);

  // Gives a head's logits for the same images after ODIN's nudge. Only that metric calls it.
  using Nudge = std::function<FloatRows(const Head&)>;

  // One observation for each row of features, all of which are of this view.
  std::vector<Observed> observe(Index view, const FeatureRows& features, const Nudge& nudge);

  const Model& model() const { return *model_; }

 private:
  Backend& backend_;
  std::unique_ptr<const Model> model_;
  std::map<const Head*, HeadRunner> runners_;  // views that share a head share its runner
};

}  // namespace mvtta
