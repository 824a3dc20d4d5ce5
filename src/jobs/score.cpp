// The job that runs a recipe on a table of another model's logits.
#include "core/progress.h"
#include "core/threads.h"
#include "dataset/logit_table.h"
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/results_folder.h"
#include "recipes/recipe.h"

namespace mvtta::job {
namespace {

// Moves the table's numbers out, and settles the settings' metrics among those that it allows:
// ours that need only logits, and its own columns.
Outputs take_outputs(LogitTable& table, Settings& settings) {
  const Index images = std::ssize(table.logits) / table.class_count();
  Outputs outputs = {table, {images, table.class_count(), std::move(table.logits)}};
  Names available;
  for (const Metric& metric : metrics()) {
    if (metric.needs == Needs::kNothing) available.push_back(metric.name);
  }
  for (UncertaintyColumn& column : table.uncertainties) {
    const bool one_of_ours = policy_title(column.name) != column.name || find_metric(column.name);
    available.push_back(one_of_ours ? "u:" + column.name : column.name);
    outputs.uncertainties[available.back()] = std::move(column.values);
  }
  settings.settle_metrics(available);
  for (const std::string& name : settings.metrics) {
    const Metric* metric = find_metric(name);
    if (metric == nullptr) continue;
    std::vector<double>& values = outputs.uncertainties[name] = std::vector<double>(images);
    parallel_for(images, [&](Index i) { values[i] = metric->uncertainty(outputs.logits[i], {}); });
  }
  return outputs;
}

Results score_table(LogitTable table, const JobOptions& options) {
  Settings settings = options.settings;
  const Recipe& recipe = find_recipe(settings.recipe);
  recipe.warn_of_idle_options(settings);
  const bool has_validation =
      std::ranges::count(table.samples, GivenSplit::kVal, &Sample::split) > 0;
  warn_of_no_effect(has_validation && settings.seed != 0, "--seed",
                    "since the table gives the whole split");
  const Outputs outputs = take_outputs(table, settings);
  require_classes_and_views(table);
  recipe.check_settings(settings, table.views);
  const std::vector<Split> splits = make_splits(table, options.folds, settings.seed);
  const char* const caveat =
      "the table has no `split` column, so the model may have been trained on the samples that "
      "are tested here, and then the figures are too high";
  Results results = {.set = table,
                     .data = options.data,
                     .recipe = settings.recipe,
                     .headline = recipe.has_policy() ? recipe.name : settings.metric,
                     .seed = static_cast<std::uint64_t>(settings.seed),
                     .options = settings.changed_options(),
                     .test_samples_unseen = table.has_split(),
                     .remarks = remark_on(table, splits, {table.has_split() ? "" : caveat})};
  require_test_samples(splits.front());

  std::vector<Evaluation> evaluations(splits.size());
  std::ranges::transform(splits, evaluations.begin(), [&](const Split& split) {
    return recipe.score(outputs, split, settings);
  });
  results.set_evaluations(std::move(evaluations));
  return results;
}

}  // namespace

Results score(const JobOptions& options) {
  if (options.threads > 0) set_thread_count(options.threads);
  const auto out = open_output(options, "evaluation");
  if (out) out->protect(options.data);
  LogitTable table = read_logit_table(options.data, options.reading);
  Results results =
      naming_file(options.data, [&] { return score_table(std::move(table), options); });
  if (out) commit_results(*out, options, results, nullptr);
  return results;
}

}  // namespace mvtta::job
