#include "recipes/novelty/trial.h"

#include <utility>

#include "recipes/novelty/detector.h"

namespace mvtta {
namespace {

// What a model makes of its test samples.
struct Impressions {
  Decisions decisions;
  std::map<Index, Novelty> novelty;
  std::vector<std::pair<std::string, std::vector<double>>> scores;  // by name, for each sample
};

std::vector<double> values_of(const std::map<Index, Novelty>& novelty, const Subset& samples) {
  std::vector<double> values(samples.size());
  for (Index i = 0; i < std::ssize(samples); ++i) values[i] = novelty.at(samples[i]).value;
  return values;
}

// A metric reads only the default view. So novelty is also measured on that view alone.
Impressions impressions_of(Experiment& experiment, const Names& metrics) {
  const Split samples = {.test = experiment.split.test};
  Outputs outputs = experiment.outputs(samples);
  Impressions found = {replay(experiment.model.policy(), outputs, samples.test)};
  if (experiment.model.detector) {
    found.novelty = novelty_of(experiment, found.decisions);
    Decisions glances = found.decisions;
    for (Decision& decision : glances) decision.views = {kDefaultView};
    found.scores = {
        {"novelty", values_of(found.novelty, samples.test)},
        {"novelty_single_view", values_of(novelty_of(experiment, glances), samples.test)}};
  }
  const std::vector<Index> images = default_views(experiment.data, samples.test).images;
  for (const std::string& name : metrics) {
    std::vector<double>& values = outputs.uncertainties[name];
    if (values.empty())
      values = experiment.uncertainties(*find_metric(name), samples, outputs.logits);
    found.scores.emplace_back(name, items_at(values, images));
  }
  return found;
}

}  // namespace

UnknownResult test_unknown_classes(Experiment& experiment, FeatureSource& source, Dataset unknown,
                                   const Subset& tested, const Names& metrics) {
  UnknownResult result = {unknown, count_groups(unknown, tested)};
  // An experiment wants one of its model's classes for each sample. No answer depends on it.
  unknown.classes = experiment.model.classes;
  for (Sample& sample : unknown.samples) sample.label = 0;
  Experiment on_unknown(unknown, source, {.test = tested}, experiment.model);

  // Without known test samples there is nothing to set a score against.
  const bool has_known = !experiment.split.test.empty();
  const Impressions of_known = has_known ? impressions_of(experiment, metrics) : Impressions();
  Impressions of_unknown = impressions_of(on_unknown, has_known ? metrics : Names());
  for (Index i = 0; i < std::ssize(of_known.scores); ++i) {
    const auto& [name, scores] = of_known.scores[i];
    result.separations.push_back(separation(name, {experiment.data, experiment.split.test, scores},
                                            {unknown, tested, of_unknown.scores[i].second},
                                            experiment.model.settings.allowed_unknown_rate()));
  }
  result.decisions = std::move(of_unknown.decisions);
  result.novelty = std::move(of_unknown.novelty);
  return result;
}

}  // namespace mvtta
