#include "report/summary.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "core/error.h"
#include "formats/csv.h"
#include "formats/text.h"
#include "method/evaluation/slider.h"
#include "method/evaluation/unknown.h"
#include "recipes/recipe.h"
#include "report/promise.h"
#include "report/seeds.h"
#include "report/unknown.h"

namespace mvtta {
namespace {

// Stage 1's table is printed up to this many classes. The JSON and the report always have it.
constexpr Index kMostPrintedClasses = 20;

std::string view_names(const SampleSet& set, const std::vector<Index>& views) {
  return joined(items_at(set.views, views), " + ");
}

// What is said of unknown objects, and the notes.
std::string remarks_text(const Results& results) {
  std::string text;
  for (const std::string& sentence : unknown_sentences(results)) text += sentence + '\n';
  for (const std::string& note : results.notes()) text += concat("Note: ", note, '\n');
  return text;
}

}  // namespace

std::string range(const Interval& interval, Cell (*cell)(double)) {
  return cell(interval.low).text + " to " + cell(interval.high).text;
}

std::string setting(const Results& results) {
  const Evaluation& all = results.overall;
  std::string text = concat(results.data, ": ", results.set.class_count(), " classes, ",
                            results.set.view_count(), " views; ");
  if (!results.backbone.empty()) {
    text += concat(results.backbone, ", ", results.recipe, " recipe, seed ", results.seed,
                   results.options.empty() ? "" : ", ", joined(results.options), "; ");
  }
  if (tests_only_unknown(results))
    return concat(text, results.unknown->decisions.size(), " test samples of other classes");
  if (!results.folds.empty()) {
    return concat(text, all.samples.test, " samples in ", results.folds.size(), " folds");
  }
  return concat(text, all.samples.train, " training, ", all.samples.validation, " validation and ",
                all.samples.test, " test samples");
}

std::string headline(const Results& results) {
  const PolicyResult& policy = results.overall.policy(results.headline);
  const Index groups = results.overall.groups.test;
  return concat(policy_title(policy.name), ": ", percent_cell(policy.accuracy).text,
                "% accuracy (95% interval ", range(policy.accuracy_interval, percent_cell), ") at ",
                decimal_cell(policy.mean_views).text, " views, ",
                signed_percent_cell(policy.gain).text, " points (",
                range(policy.gain_interval, signed_percent_cell), ") over single view, on ", groups,
                groups == 1 ? " test group" : " test groups");
}

std::string by_hand_sentence(const Results& results) {
  return concat("Its threshold, ", find_recipe(results.recipe).threshold_words.key, " = ",
                std::setprecision(digits_to_type_threshold(results)),
                results.overall.threshold.value.value_or(0),
                ", was set by hand. If test results suggested it, the accuracy is too high");
}

Table policy_table(const Results& results) {
  Table table = {results.test_samples_unseen
                     ? "Held out, in percent: test labels choose nothing, except for the oracle"
                     : "In percent, on samples that the model may have been trained on",
                 {"policy", "accuracy", "95% interval", "views", "gain", "95% interval",
                  "precision", "recall", "F1"}};
  if (results.overall.threshold.set_by_hand())
    table.title +=
        concat(". The threshold of ", policy_title(results.headline), " was set by hand");
  for (const PolicyResult& policy : results.overall.policies) {
    table.rows.push_back({policy_title(policy.name), percent_cell(policy.accuracy),
                          range(policy.accuracy_interval, percent_cell),
                          decimal_cell(policy.mean_views), signed_percent_cell(policy.gain),
                          range(policy.gain_interval, signed_percent_cell),
                          percent_cell(policy.macro_precision), percent_cell(policy.macro_recall),
                          percent_cell(policy.macro_f1)});
  }
  return table;
}

Table policy_numbers(const Results& results) {
  Table table = {"",
                 {"policy", "accuracy", "accuracy low", "accuracy high", "views", "gain",
                  "gain low", "gain high", "precision", "recall", "F1"}};
  for (const PolicyResult& policy : results.overall.policies) {
    table.rows.push_back(
        {policy_title(policy.name), percent_cell(policy.accuracy),
         percent_cell(policy.accuracy_interval.low), percent_cell(policy.accuracy_interval.high),
         decimal_cell(policy.mean_views), percent_cell(policy.gain),
         percent_cell(policy.gain_interval.low), percent_cell(policy.gain_interval.high),
         percent_cell(policy.macro_precision), percent_cell(policy.macro_recall),
         percent_cell(policy.macro_f1)});
  }
  return table;
}

Table views_taken_table(const Results& results) {
  constexpr Index kMostRows = 20;
  std::map<std::vector<Index>, Decisions> by_views;
  for (const Decision& decision : results.overall.policy(results.headline).decisions) {
    by_views[decision.views].push_back(decision);
  }
  Table table = {"The commonest sequences of views", {"views, in order", "samples", "accuracy"}};
  for (const auto& [views, decisions] : by_views) {
    table.rows.push_back({view_names(results.set, views), decimal_cell(decisions.size(), 0),
                          percent_cell(score(results.set, decisions).accuracy)});
  }
  return greatest_rows(std::move(table), 1, kMostRows);
}

Table votes_table(const SampleSet& set, const std::string& metric, const Votes& votes) {
  Table table = {concat("Stage 1 (", policy_title(metric), "): votes for the surest extra view"),
                 set.views};
  table.header.front() = "class";
  table.header.emplace_back("best view");
  const Ranking ranking = rank_views(votes);
  for (Index c = 0; c < set.class_count(); ++c) {
    std::vector<Cell> row = {set.classes[c]};
    for (const Index count : votes[c]) row.push_back(decimal_cell(count, 0));
    row.emplace_back(set.views[ranking[c].front()]);
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table paper_table_1(const Results& results) {
  const Evaluation& all = results.overall;
  Table table = {"The paper's Table 1, by its protocol: tau is chosen on the TEST labels",
                 {"single view", "random view"},
                 {{percent_cell(all.policy("single_view").accuracy),
                   percent_cell(all.policy("random_view").accuracy)}}};
  // The paper's figure is the mean of its six metrics, so a mean of fewer does not get its name.
  const std::vector<std::string> metrics = paper_metrics_in(all);
  if (metrics.empty()) return table;
  table.header.push_back(
      std::ssize(metrics) == kPaperMetricCount
          ? "Int. TTA"
          : concat("mean of ", joined(metrics), " (the paper's has all six metrics)"));
  table.rows[0].push_back(percent_cell(paper_protocol_accuracy(all)));
  return table;
}

Table paper_table_2(const Results& results) {
  Table table = {"The paper's Table 2, by its protocol: the best tau is chosen on the TEST labels",
                 {"metric", "lowest tau", "best tau"}};
  for (const GateResult& gate : results.overall.gates) {
    table.rows.push_back({policy_title(gate.metric), percent_cell(gate.lowest_tau_accuracy),
                          percent_cell(gate.best_test_accuracy)});
  }
  return table;
}

Table training_table(const std::vector<Epoch>& training) {
  Table table = {"Training", {"epoch", "loss", "validation accuracy"}};
  for (Index i = 0; i < std::ssize(training); ++i) {
    table.rows.push_back({decimal_cell(i + 1, 0), decimal_cell(training[i].loss, 4),
                          percent_cell(training[i].validation_accuracy)});
  }
  return table;
}

std::string selection_text(const Model& model) {
  const std::string promise = promise_text(model.selected().deferring.get());
  if (const auto& own = model.selected().own_policy)
    return own->summary() + (model.settings.tau ? "That threshold was set by hand\n" : "") +
           promise;
  std::string text;
  const std::string by_hand =
      model.settings.tau ? concat(", but ", policy_title(model.settings.metric), "'s by hand") : "";
  Table taus = {"Stage 2: thresholds, chosen on validation samples" + by_hand, {"policy", "tau"}};
  for (const Gate& gate : model.selected().gates) {
    taus.rows.push_back({policy_title(gate.name), significant_cell(gate.tau)});
    if (gate.name == model.settings.metric)
      text = to_text(votes_table({model.classes, model.views}, gate.metric, gate.votes));
  }
  return text + '\n' + to_text(taus) + promise;
}

std::string results_text(const Results& results) {
  if (tests_only_unknown(results)) {
    return concat(setting(results), "\n\n", remarks_text(results), '\n',
                  to_text(unknown_tables(results).front()));
  }
  std::string text = concat(setting(results), "\n\n", headline(results), '\n');
  const double cost = results.overall.mean_cost;
  if (cost > 0 && std::abs(cost - results.overall.policy(results.headline).mean_views) > 1e-9) {
    text += concat("Its mean cost is ", decimal_cell(cost).text, '\n');
  }
  text += promise_text(results);
  if (results.overall.threshold.set_by_hand()) text += by_hand_sentence(results) + '\n';
  text += remarks_text(results);
  std::vector<Table> tables = {policy_table(results)};
  append(tables, unknown_tables(results));
  for (const GateResult& gate : results.overall.gates) {
    if (gate.metric == results.headline && results.folds.empty() &&
        results.overall.samples.validation > 0 && !results.overall.threshold.set_by_hand()) {
      text += concat("Its threshold, tau = ", std::setprecision(digits_to_type_threshold(results)),
                     gate.tau, ", was chosen on ", results.overall.samples.validation,
                     " validation samples\n");
    }
    if (gate.metric == results.headline && results.set.class_count() <= kMostPrintedClasses) {
      tables.push_back(votes_table(results.set, gate.metric, gate.votes));
    }
  }
  if (results.follows_paper()) {
    tables.push_back(paper_table_1(results));
    tables.push_back(paper_table_2(results));
  }
  for (const Table& table : tables) text += '\n' + to_text(table);
  return text + seeds_text(results);
}

std::string audit_text(const std::vector<AuditRow>& rows) {
  Table table = {
      "Accuracy in percent, before and after each change to the paper's recipe as we run it",
      {"change", "source", "figure", "before", "after", "95% interval", "difference",
       "95% interval"}};
  for (const AuditRow& row : rows) {
    const auto& paired = row.difference_interval;
    table.rows.push_back({row.change, row.source, row.figure, percent_cell(row.before),
                          percent_cell(row.accuracy), range(row.interval, percent_cell),
                          signed_percent_cell(row.accuracy - row.before),
                          paired ? range(*paired, signed_percent_cell) : "other samples"});
  }
  return to_text(table) +
         "\nInt. TTA is the mean over the metrics but ODIN, whose own rows need --metrics odin.\n"
         "\"notebooks\" is known from the authors' notebooks. \"inferred\" is not: they\n"
         "import their metrics from a file that is not published.\n";
}

std::string predictions_csv(const Results& results) {
  const SampleSet& set = results.set;
  const Decisions& before = results.overall.policy("single_view").decisions;
  const Decisions& unpromised = results.overall.policy(results.headline).decisions;
  const Decisions& after = final_decisions(results.overall, results.headline);
  const bool promised = results.overall.selective != nullptr;
  const std::map<Index, Novelty>& novelty = results.overall.novelty;
  std::vector<CsvCell> row = {"sample",
                              "group",
                              "label",
                              "prediction",
                              "probability",
                              "views_used",
                              "single_view_prediction",
                              "single_view_probability",
                              "decision",
                              "novelty"};
  if (promised) row.insert(row.end(), {"headline_prediction", "headline_views_used"});
  std::string text = csv_row(row);
  for (Index i = 0; i < std::ssize(after); ++i) {
    const Sample& sample = set.samples[after[i].sample];
    row = {sample.name,
           set.groups[sample.group],
           set.classes[sample.label],
           set.classes[after[i].answer],
           after[i].probability,
           view_names(set, after[i].views),
           set.classes[before[i].answer],
           before[i].probability,
           decision_word(results.overall, after[i]),
           novelty.empty() ? CsvCell("") : CsvCell(novelty.at(after[i].sample).value)};
    if (promised)
      row.insert(row.end(),
                 {set.classes[unpromised[i].answer], view_names(set, unpromised[i].views)});
    text += csv_row(row);
  }
  return text;
}

}  // namespace mvtta
