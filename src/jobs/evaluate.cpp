// The job that tests a saved model on the samples that it has not seen.
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/models.h"
#include "jobs/results_folder.h"
#include "recipes/novelty/trial.h"

namespace mvtta::job {
namespace {

// Those samples of classes that the model lacks which can be tested.
Subset unknown_test_samples(Workspace& workspace, const Model& model) {
  const Dataset& unknown = workspace.unknown;
  if (unknown.samples.empty()) return {};
  Subset tested = recall_split(unknown, model.split).test;
  Names others;
  for (const Index i : all_samples(unknown)) {
    if (!std::ranges::binary_search(tested, i)) others.push_back(unknown.samples[i].name);
  }
  workspace.data.leave_out(
      "samples of classes that the model lacks, which the split does not mark for testing or which "
      "share an image or a group with those that the model was fitted on",
      others);
  if (tested.empty()) return {};
  workspace.data.add_note(concat(
      tested.size(),
      " test sample(s) are of classes that the model lacks, and count in no accuracy: ",
      first_few(unknown.classes, 10),
      model.detector ? ""
                     : ". This model has no novelty, until `mvtta select` is run on it again"));
  return tested;
}

// A metric needs no gate here. So it is every one that the model can have, unless some are listed.
Names metrics_for_unknown(const Settings& given, Settings settings) {
  if (given.metrics.empty()) settings.metrics.clear();
  settings.settle_metrics(metric_names());
  return settings.metrics;
}

}  // namespace

Results evaluate(const JobOptions& options) {
  Model model = saved_model(options);
  model.use_metrics(options.settings);
  model.use_tau(options.settings);
  const auto out = open_output(options, "evaluation");
  Workspace workspace(options, &model);
  if (out) guard_results(*out, options, workspace);
  Dataset& data = workspace.data;
  const Subset unknown = unknown_test_samples(workspace, model);
  Split split = recall_split(data, model.split);
  data.leave_out(
      "new samples that the split marks for training or validation, which `--column split=` would "
      "test",
      remove_unseen_fitting_samples(data, model.split, split));

  Experiment experiment(data, *workspace.source, split, model);
  Names notes = notes_on_model(model.settings, data, split);
  notes.push_back(recall_note(data, model.split));
  const Remarks remarks = remark_on(data, {experiment.split}, notes);
  std::vector<Evaluation> evaluations;
  if (!split.test.empty() || unknown.empty()) evaluations.push_back(experiment.evaluate());
  Results results = results_of(options, experiment, std::move(evaluations), remarks);
  if (!unknown.empty()) {
    results.unknown = std::make_shared<UnknownResult>(
        test_unknown_classes(experiment, *workspace.source, std::move(workspace.unknown), unknown,
                             metrics_for_unknown(options.settings, model.settings)));
  }
  if (!out) return results;
  if (!split.test.empty()) write_logits(*out, options, experiment);
  commit_results(*out, options, results, &workspace);
  return results;
}

}  // namespace mvtta::job
