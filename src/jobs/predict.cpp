// The job that makes a saved model ready to answer.
#include "core/progress.h"
#include "jobs/jobs.h"
#include "jobs/models.h"

namespace mvtta::job {

Predictor predict(const JobOptions& options) {
  warn_of_no_effect(options.batch > 0, "--batch", "on `predict`, which takes one image at a time");
  Model model = saved_model(options);
  model.use_metrics(options.settings);
  if (!model.settings.given_features)
    return {open_device(options), model, load_checkpoint(options, &model)};
  warn_of_no_effect(!options.weights.empty(), "--weights", "on a model that has no backbone");
  warn_of_no_effect(!options.backbone.empty(), "--backbone", "on a model that has none");
  return {open_device(options), model, std::nullopt};
}

}  // namespace mvtta::job
