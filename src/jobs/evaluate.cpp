// The job that tests a saved model on the samples that it has not seen.
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/models.h"
#include "jobs/results_folder.h"

namespace mvtta::job {

Results evaluate(const JobOptions& options) {
  Model model = saved_model(options);
  model.use_metrics(options.settings);
  model.use_tau(options.settings);
  const auto out = open_output(options, "evaluation");
  Workspace workspace(options, &model);
  if (out) guard_results(*out, options, workspace);
  Dataset& data = workspace.data;
  Split split = recall_split(data, model.split);
  data.leave_out(
      "new samples that the split marks for training or validation, which `--column split=` would "
      "test",
      remove_unseen_fitting_samples(data, model.split, split));
  Experiment experiment(data, *workspace.source, split, model);
  Names notes = notes_on_model(model.settings, data, split);
  notes.push_back(recall_note(data, model.split));
  const Remarks remarks = remark_on(data, {experiment.split}, notes);
  Results results = results_of(options, experiment, {experiment.evaluate()}, remarks);
  if (!out) return results;
  write_logits(*out, options, experiment);
  commit_results(*out, options, results, &workspace);
  return results;
}

}  // namespace mvtta::job
