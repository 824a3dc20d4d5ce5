#include "predict/observer.h"

#include "recipes/uncertainty.h"

namespace mvtta {

Observer::Observer(Backend& backend, Model model)
    : backend_(backend), model_(std::make_unique<Model>(std::move(model))) {
  model_->policy();  // fails now, not at the first image
}

std::vector<Observed> Observer::observe(Index view, const FeatureRows& features,
                                        const Nudge& nudge) {
  const Head& head = model_->head_of(view);
  HeadRunner& runner = runners_.try_emplace(&head, backend_, head).first->second;
  std::vector<std::vector<double>> logits;
  runner.run(features, [&](std::span<const float> z, auto) { logits.push_back(widen(z)); });

  std::vector<double> uncertainties(features.size());
  const Metric* metric = find_metric(model_->policy().metric);
  if (view == kDefaultView && metric != nullptr) {
    const HeadInputs inputs = {
        runner, features, {logits.begin(), logits.end()}, [&] { return nudge(head); }};
    uncertainties = measure_uncertainty(*metric, inputs, model_->settings.seed);
  }

  std::vector<Observed> observed(features.size());
  for (Index i = 0; i < std::ssize(features); ++i) {
    observed[i] = std::make_shared<Observation>(
        Observation{features[i].values(), std::move(logits[i]), uncertainties[i]});
  }
  return observed;
}

}  // namespace mvtta
