// The job that chooses the policy of a saved model.
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/models.h"
#include "recipes/promise.h"
#include "recipes/recipe.h"

namespace mvtta::job {

Model select(const JobOptions& options) {
  Model model = saved_model(options);
  model.settings.change_metrics(options.settings, metric_names());
  model.settings.change_goals(options.settings);
  warn_if_nothing_is_promised(options.settings, model.settings);
  find_recipe(model.settings.recipe).check_settings(model.settings, model.views);
  Workspace workspace(options, &model);
  if (const Names& lacking = workspace.unknown.classes; !lacking.empty()) {
    fail(options.data, ": the model has no class \"", lacking.front(), "\", only ",
         first_few(model.classes, 20), ". Only `evaluate` takes samples of other classes");
  }
  Experiment experiment(workspace.data, *workspace.source,
                        recall_split(workspace.data, model.split), model);
  remark_on(workspace.data, {experiment.split}, {recall_note(workspace.data, model.split)});
  experiment.select();
  update_model(model_folder(options.model), experiment.model);
  return experiment.model;
}

}  // namespace mvtta::job
