// The job that trains, selects and evaluates in one go.
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/models.h"
#include "jobs/results_folder.h"

namespace mvtta::job {

Results run(const JobOptions& options) {
  const Settings settings = settled(options, /*several_heads=*/options.folds > 0);
  const auto out = open_output(options, "run");
  Workspace workspace(options);
  if (out)
    guard_output(*out, options, workspace,
                 {"results.json", "predictions.csv", "report.html", "model/model.json"});
  const Dataset& data = workspace.data;
  const Model untrained = untrained_model(options, settings, workspace);
  const std::vector<Split> splits = make_splits(data, options.folds, settings.seed);
  const Remarks remarks = remark_on(data, splits, notes_on_model(settings, data, splits.front()));
  require_test_samples(splits.front());

  // All at once, under one progress bar. A fine-tuned backbone has features of its own.
  if (!settings.finetunes())
    workspace.source->features_of(data.images, numbers_below(std::ssize(data.images)));
  std::optional<Experiment> experiment;
  const auto fit = [&](const Split& split) {
    experiment.emplace(data, *workspace.source, split, untrained);
    experiment->train();
    experiment->select();
  };
  std::vector<Evaluation> evaluations;
  for (const Split& split : splits) {
    fit(split);
    evaluations.push_back(experiment->evaluate());
  }
  Results results = results_of(options, *experiment, std::move(evaluations), remarks);
  if (!out) return results;

  // After cross-validation, the model that is kept holds no sample back for testing.
  if (splits.size() > 1) fit({united({splits[0].train, splits[0].test}), splits[0].validation});
  write_model(*out, "model", experiment->model);
  commit_results(*out, options, results, &workspace);
  return results;
}

}  // namespace mvtta::job
