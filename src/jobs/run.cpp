// The job that trains, selects and evaluates in one go.
#include <limits>

#include "core/progress.h"
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/models.h"
#include "jobs/results_folder.h"
#include "method/promise/selective.h"
#include "recipes/promise.h"

namespace mvtta::job {
namespace {

// The whole run with the model's seed. If there is an output, it gets the logits and the model.
// The warnings that were `given` already are not repeated.
Results run_with_one_seed(const JobOptions& options, Workspace& workspace, const Model& untrained,
                          const OutputFolder* out, const Names& given = {}) {
  const Dataset& data = workspace.data;
  const Settings& settings = untrained.settings;
  const std::vector<Split> splits = make_splits(data, options.folds, settings.seed);
  const Remarks remarks =
      remark_on(data, splits, notes_on_model(settings, data, splits.front()), given);
  require_test_samples(splits.front());

  // All at once, under one progress bar. The source then keeps them, for every fold and seed. A
  // fine-tuned backbone has features of its own.
  if (!settings.finetunes())
    workspace.source->features_of(data.images, numbers_below(std::ssize(data.images)));
  std::optional<Experiment> experiment;
  std::vector<Evaluation> evaluations;
  for (Index fold = 0; fold < std::ssize(splits); ++fold) {
    experiment.emplace(data, *workspace.source, splits[fold], untrained).train();
    if (out != nullptr) write_logits(*out, options, *experiment, fold);
    experiment->select();
    evaluations.push_back(experiment->evaluate());
  }
  Results results = results_of(options, *experiment, std::move(evaluations), remarks);
  if (out == nullptr || options.is_scratch(options.out)) return results;

  // After cross-validation, the model that is kept holds no sample back for testing.
  if (splits.size() > 1) {
    const Split all = {united({splits[0].train, splits[0].test}), splits[0].validation};
    experiment.emplace(data, *workspace.source, all, untrained).train();
    experiment->select();
    warn_if_not_certified(experiment->model);
  }
  write_model(*out, "model", experiment->model);
  return results;
}

// Of each seed only the figures are kept, so that memory does not grow with seeds times samples.
Evaluation figures_alone(Evaluation evaluation) {
  for (PolicyResult& policy : evaluation.policies) policy.decisions = Decisions();
  evaluation.novelty.clear();
  if (evaluation.selective) {
    evaluation.selective = std::make_shared<SelectiveResult>(*evaluation.selective);
    evaluation.selective->decisions = Decisions();
  }
  evaluation.threshold = {};
  return evaluation;
}

// The results stay those of the first seed. They gain each seed's figures, and any further notes.
void add_further_seeds(Results& results, const JobOptions& options, Workspace& workspace,
                       Model untrained) {
  const Names first_notes = results.notes();
  results.seeds = {figures_alone(results.overall)};
  Progress progress("Further seeds", options.seeds - 1);
  for (; std::ssize(results.seeds) < options.seeds; progress.advance()) {
    ++untrained.settings.seed;
    Results again = run_with_one_seed(options, workspace, untrained, nullptr, first_notes);
    for (const std::string& note : again.notes()) {
      if (position_of(note, first_notes) < 0)
        results.overall.notes.push_back(concat("seed ", again.seed, ": ", note));
    }
    results.seeds.push_back(figures_alone(std::move(again.overall)));
  }
}

}  // namespace

Results run(const JobOptions& options) {
  const Settings settings =
      settled(options, /*several_heads=*/options.folds > 0 || options.seeds > 1);
  if (options.seeds > 1 && settings.seed > std::numeric_limits<Index>::max() - options.seeds)
    throw UsageError("--seed is too large for --seeds to count on from it");
  const auto out = open_output(options, "run");
  Workspace workspace(options);
  if (out) guard_results(*out, options, workspace, {"model/model.json"});
  const Model untrained = untrained_model(options, settings, workspace);
  Results results = run_with_one_seed(options, workspace, untrained, out.get());
  if (options.seeds > 0) add_further_seeds(results, options, workspace, untrained);
  if (out) commit_results(*out, options, results, &workspace);
  return results;
}

}  // namespace mvtta::job
