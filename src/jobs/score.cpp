// The job that runs a recipe on a table of another model's logits.
#include <algorithm>
#include <cmath>

#include "core/progress.h"
#include "core/threads.h"
#include "dataset/logit_table.h"
#include "dataset/remarks.h"
#include "jobs/jobs.h"
#include "jobs/results_folder.h"
#include "recipes/promise.h"
#include "recipes/recipe.h"

namespace mvtta::job {
namespace {

std::vector<double> of_each_row(const Metric& metric, const Matrix& logits) {
  std::vector<double> values(logits.rows);
  parallel_for(logits.rows, [&](Index i) { values[i] = metric.uncertainty(logits[i], {}); });
  return values;
}

// But for the last digits, which a spreadsheet may have dropped.
bool same_values(const std::vector<double>& ours, const std::vector<double>& theirs) {
  return std::ranges::equal(ours, theirs,
                            [](double a, double b) { return std::abs(a - b) < 1e-6; });
}

// The metric that a column `u:<name>` stands for, or "" if it only repeats one that we compute.
// One of ours that needs more than logits can only come from a column, which so takes its name.
// A column that the options name by its whole title keeps that.
std::string metric_of_column(const UncertaintyColumn& column, const Matrix& logits,
                             const Settings& settings) {
  std::string title = "u:" + column.name;
  if (settings.metric == title || position_of(title, settings.metrics) >= 0) return title;
  const Metric* ours = find_metric(column.name);
  if (ours == nullptr) return policy_title(column.name) == column.name ? column.name : title;
  if (ours->needs != Needs::kNothing) return column.name;
  return same_values(of_each_row(*ours, logits), column.values) ? "" : title;
}

// Takes out the columns that are empty where these splits would read them, with a note on each.
Names drop_columns_with_gaps(LogitTable& table, const std::vector<Split>& splits) {
  std::vector<Index> images;
  for (const Split& split : splits) append(images, images_to_score(table, split));
  Names notes;
  std::erase_if(table.uncertainties, [&](const UncertaintyColumn& column) {
    if (std::ranges::none_of(images, [&](Index i) { return std::isnan(column.values[i]); }))
      return false;
    notes.push_back(concat("the column `u:", column.name,
                           "` is not used, since it is empty in rows that this split reads. `run` "
                           "and `evaluate` fill every row if --metrics lists ",
                           column.name));
    return true;
  });
  return notes;
}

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
    const std::string name = metric_of_column(column, outputs.logits, settings);
    if (!name.empty())
      outputs.uncertainties[available.emplace_back(name)] = std::move(column.values);
  }
  settings.settle_metrics(available);
  for (const std::string& name : settings.metrics) {
    if (!outputs.uncertainties.contains(name))
      outputs.uncertainties[name] = of_each_row(*find_metric(name), outputs.logits);
  }
  return outputs;
}

Results score_table(LogitTable table, const JobOptions& options) {
  Settings settings = options.settings;
  const Recipe& recipe = find_recipe(settings.recipe);
  recipe.warn_of_idle_options(settings);
  settings.change_goals(options.settings);
  warn_if_nothing_is_promised(options.settings, settings);
  const bool has_validation =
      std::ranges::count(table.samples, GivenSplit::kVal, &Sample::split) > 0;
  warn_of_no_effect(has_validation && settings.seed != 0, "--seed",
                    "since the table gives the whole split");
  require_classes_and_views(table);
  recipe.check_settings(settings, table.views);
  const std::vector<Split> splits = make_splits(table, options.folds, settings.seed);
  for (const std::string& note : drop_columns_with_gaps(table, splits)) table.add_note(note);
  const Outputs outputs = take_outputs(table, settings);
  const char* const caveat =
      "the table has no `split` column, so the model may have been trained on the samples that "
      "are tested here, and then the figures are too high";
  Results results = {.set = table,
                     .data = options.shown(options.data),
                     .recipe = settings.recipe,
                     .headline = recipe.has_policy() ? recipe.name : settings.metric,
                     .seed = static_cast<std::uint64_t>(settings.seed),
                     .options = settings.changed_options(),
                     .test_samples_unseen = table.has_split(),
                     .remarks = remark_on(table, splits, {table.has_split() ? "" : caveat})};
  require_test_samples(splits.front());
  settings.unknown_rate = 0;  // without features, no sample is called unknown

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
