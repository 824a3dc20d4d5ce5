#include "recipes/every_output.h"

#include <algorithm>
#include <cmath>

#include "recipes/recipe.h"

namespace mvtta {
namespace {

Matrix logits_as_read(Experiment& experiment, const Split& samples) {
  const Subset fitted_on = samples.train_and_validation();
  if (!fitted_on.empty())
    find_recipe(experiment.model.settings.recipe).find_out_of_fold_logits(experiment);
  const Matrix& out_of_fold = experiment.out_of_fold_logits;
  if (out_of_fold.rows == 0) return experiment.logits_of(samples);
  Matrix logits = experiment.logits_of({.test = samples.test});
  for (const Index image : every_view(experiment.data, fitted_on).images)
    std::ranges::copy(out_of_fold[image], logits[image].begin());
  return logits;
}

}  // namespace

Outputs every_output(Experiment& experiment, const Split& samples, bool odin_everywhere) {
  const Dataset& data = experiment.data;
  Outputs outputs = {data, logits_as_read(experiment, samples)};
  for (const std::string& name : experiment.model.settings.metrics) {
    const Metric& metric = *find_metric(name);
    const std::vector<Index> images =
        metric.needs == Needs::kNudgedLogits && !odin_everywhere
            ? images_to_score(data, samples)
            : every_view(data, united({samples.train, samples.validation, samples.test})).images;
    const std::vector<double> values = experiment.uncertainties_of(metric, images, outputs.logits);
    std::vector<double>& column = outputs.uncertainties[name];
    column.assign(values.size(), NAN);
    for (const Index image : images) column[image] = values[image];
    if (metric.needs == Needs::kDropoutPasses && experiment.model.heads.front().dropout > 0)
      experiment.measured[name] = values;
  }
  return outputs;
}

}  // namespace mvtta
