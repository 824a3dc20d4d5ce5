// The job that splits the data and trains the head.
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/models.h"
#include "jobs/results_folder.h"

namespace mvtta::job {

Model train(const JobOptions& options) {
  const Settings settings = settled(options, /*several_heads=*/false);
  const auto out = open_output(options, "model");
  Workspace workspace(options);
  if (out) guard_output(*out, options, workspace, {"model.json"});
  const Dataset& data = workspace.data;
  const Model untrained = untrained_model(options, settings, workspace);
  const Split split = make_splits(data, 0, settings.seed).front();
  remark_on(data, {split}, notes_on_model(settings, data, split));
  Experiment experiment(data, *workspace.source, split, untrained);
  experiment.train();
  if (out) {
    write_model(*out, "", experiment.model);
    out->commit();
  }
  return std::move(experiment.model);
}

}  // namespace mvtta::job
