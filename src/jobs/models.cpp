#include "jobs/models.h"

#include "core/progress.h"
#include "dataset/remarks.h"
#include "recipes/checkpoint_classes.h"
#include "recipes/promise.h"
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

// What to record so that the same weights are found later, from any folder.
std::string weights_source(const JobOptions& options) {
  if (options.weights.empty())
    return default_checkpoint(named_backbone(options).value_or(kBackbones[0]));
  return fs::exists(options.weights) ? fs::absolute(options.weights).string() : options.weights;
}

// A checkpoint's own head may have been trained on any sample that the user does not mark "test".
bool tests_unseen_samples(const Settings& settings, const Dataset& data, const Split& split) {
  const auto marked = [&](Index i) { return data.samples[i].split == GivenSplit::kTest; };
  return settings.trains_head() || std::ranges::all_of(split.test, marked);
}

}  // namespace

Settings settled(const JobOptions& options, bool several_heads) {
  Settings settings = options.settings;
  settings.given_features = !options.reading.features.empty();
  check_head_and_backbone(settings, options);
  const Recipe& recipe = find_recipe(settings.recipe);
  recipe.warn_of_idle_options(settings);
  settings.change_goals(options.settings);
  warn_if_nothing_is_promised(options.settings, settings);
  warn_of_no_effect(!settings.finetunes() && settings.finetune_epochs > 0, "--finetune-epochs",
                    "without --finetune");
  warn_of_no_effect(!settings.finetunes() && settings.finetune_rate > 0, "--finetune-rate",
                    "without --finetune");
  Names off = recipe.metrics_off_by_default;
  if (several_heads) off.emplace_back("odin");
  settings.settle_metrics(metric_names(), off);
  return settings;
}

Model untrained_model(const JobOptions& options, const Settings& settings, Workspace& workspace) {
  if (!settings.trains_head())
    take_checkpoint_classes(workspace.data, workspace.embedder().weights(), options.classes);
  return new_model(workspace.data, *workspace.source, settings, weights_source(options));
}

Names notes_on_model(const Settings& settings, const Dataset& data, const Split& split) {
  Names notes;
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
      .data = options.shown(options.data),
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
    results.options.push_back("--features " + options.shown(options.reading.features));
  append(results.remarks.notes, model.settings.notes_on_metrics());
  results.unknown_rate = model.settings.allowed_unknown_rate();
  if (evaluations.empty()) return results;  // only classes that the model lacks are tested
  results.set_evaluations(std::move(evaluations));
  if (model.settings.trains_head()) return results;
  const std::string note = order_note(results.set, results.overall.policy("single_view").decisions);
  if (!note.empty()) warn(results.remarks.notes.emplace_back(note));
  return results;
}

}  // namespace mvtta::job
