// The jobs that train a model, or use a saved one.
#include "core/progress.h"
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/results_folder.h"
#include "recipes/checkpoint_classes.h"
#include "recipes/recipe.h"
#include "weights_tools/weights_file.h"

namespace mvtta::job {
namespace {

void check_head_and_backbone(const Settings& settings, const JobOptions& options) {
  if (settings.given_features && settings.finetunes())
    throw UsageError(
        "--finetune is off: it trains the backbone, and with --features there is none");
  if (settings.trains_head())
    return warn_of_no_effect(!options.classes.empty(), "--classes", "without --head checkpoint");
  if (settings.given_features)
    throw UsageError("--head checkpoint is off: with --features there is no checkpoint");
  if (settings.finetunes())
    throw UsageError("--head checkpoint trains nothing, so --finetune is off");
  warn_of_no_effect(settings.epochs > 0, "--epochs",
                    "with --head checkpoint, which trains nothing");
}

// The settings of a new model. ODIN takes three backbone passes for each head, so where several
// heads are trained it runs only if it is listed.
Settings settled(const JobOptions& options, bool several_heads) {
  Settings settings = options.settings;
  settings.given_features = !options.reading.features.empty();
  check_head_and_backbone(settings, options);
  const Recipe& recipe = find_recipe(settings.recipe);
  recipe.warn_of_idle_options(settings);
  warn_of_no_effect(!settings.finetunes() && settings.finetune_epochs > 0, "--finetune-epochs",
                    "without --finetune");
  warn_of_no_effect(!settings.finetunes() && settings.finetune_rate > 0, "--finetune-rate",
                    "without --finetune");
  Names off = recipe.metrics_off_by_default;
  if (several_heads) off.emplace_back("odin");
  settings.settle_metrics(metric_names(), off);
  return settings;
}

// What to record so that the same weights are found later, from any folder.
std::string weights_source(const JobOptions& options) {
  if (options.weights.empty())
    return default_checkpoint(named_backbone(options).value_or(kBackbones[0]));
  return fs::exists(options.weights) ? fs::absolute(options.weights).string() : options.weights;
}

// Under --head checkpoint, this also gives the data the checkpoint's classes.
Model untrained_model(const JobOptions& options, const Settings& settings, Workspace& workspace) {
  if (!settings.trains_head())
    take_checkpoint_classes(workspace.data, workspace.embedder().weights(), options.classes);
  return new_model(workspace.data, *workspace.source, settings, weights_source(options));
}

// A checkpoint's own head may have been trained on any sample that the user does not mark "test".
bool tests_unseen_samples(const Settings& settings, const Dataset& data, const Split& split) {
  const auto marked = [&](Index i) { return data.samples[i].split == GivenSplit::kTest; };
  return settings.trains_head() || std::ranges::all_of(split.test, marked);
}

Names notes_on_model(const Settings& settings, const Dataset& data, const Split& split) {
  Names notes = settings.notes_on_metrics();
  if (!tests_unseen_samples(settings, data, split)) {
    notes.emplace_back(
        "no `split` column marks the tested samples as \"test\", so the checkpoint may have been "
        "trained on them, and then the figures are too high");
  } else if (!settings.trains_head() && !split.validation.empty() &&
             data.samples[split.validation.front()].split == GivenSplit::kTrain) {
    notes.emplace_back(
        "no sample has the split \"val\", so when to take a view is chosen on training samples. "
        "The checkpoint is too sure of those, so it may take too few");
  }
  return notes;
}

Model saved_model(const JobOptions& options) {
  Model model = read_model(options.model);
  find_recipe(model.settings.recipe).warn_of_idle_options(options.settings);
  return model;
}

Results results_of(const JobOptions& options, const Experiment& experiment,
                   std::vector<Evaluation> evaluations, Remarks remarks) {
  const Model& model = experiment.model;
  Results results = {
      .set = experiment.data,
      .data = options.data,
      .backbone = model.settings.given_features ? "no backbone" : model.weights.backbone,
      .recipe = model.settings.recipe,
      .headline = model.policy().name,
      .seed = static_cast<std::uint64_t>(model.settings.seed),
      .options = model.settings.changed_options(),
      .test_samples_unseen =
          tests_unseen_samples(model.settings, experiment.data, experiment.split),
      .remarks = std::move(remarks)};
  if (model.white_level > 0) results.options.push_back(concat("--white-level ", model.white_level));
  if (model.settings.given_features)
    results.options.push_back("--features " + options.reading.features);
  results.set_evaluations(std::move(evaluations));
  if (model.settings.trains_head()) return results;
  const std::string note = order_note(results.set, results.overall.policy("single_view").decisions);
  if (!note.empty()) warn(results.remarks.notes.emplace_back(note));
  return results;
}

}  // namespace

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

Model select(const JobOptions& options) {
  Model model = saved_model(options);
  model.settings.change_metrics(options.settings, metric_names());
  model.settings.change_goals(options.settings);
  find_recipe(model.settings.recipe).check_settings(model.settings, model.views);
  Workspace workspace(options, &model);
  Experiment experiment(workspace.data, *workspace.source,
                        recall_split(workspace.data, model.split), model);
  remark_on(workspace.data, {experiment.split}, {recall_note(workspace.data, model.split)});
  experiment.select();
  update_model(model_folder(options.model), experiment.model);
  return experiment.model;
}

Results evaluate(const JobOptions& options) {
  Model model = saved_model(options);
  model.use_metrics(options.settings);
  const auto out = open_output(options, "evaluation");
  Workspace workspace(options, &model);
  if (out)
    guard_output(*out, options, workspace, {"results.json", "predictions.csv", "report.html"});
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
  if (out) commit_results(*out, options, results, &workspace);
  return results;
}

std::vector<AuditRow> audit(JobOptions options) {
  options.settings.metric = "entropy";  // so that the mean over the metrics is never empty
  const Settings settings = settled(options, /*several_heads=*/true);
  Workspace workspace(options);
  return audit_paper(workspace.data, workspace.embedder(), settings, options.folds);
}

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
