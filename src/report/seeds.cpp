#include "report/seeds.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "method/evaluation/spread.h"
#include "method/promise/selective.h"
#include "recipes/recipe.h"
#include "report/promise.h"
#include "report/summary.h"

namespace mvtta {
namespace {

// The figures of a policy that are given over the seeds.
struct SeedFigure {
  const char* key;
  double PolicyResult::*value;
  Cell (*cell)(double) = percent_cell;
};

Cell views_cell(double views) { return decimal_cell(views); }

const SeedFigure kSeedFigures[] = {{"accuracy", &PolicyResult::accuracy},
                                   {"mean_views", &PolicyResult::mean_views, views_cell},
                                   {"gain", &PolicyResult::gain},
                                   {"macro_precision", &PolicyResult::macro_precision},
                                   {"macro_recall", &PolicyResult::macro_recall},
                                   {"macro_f1", &PolicyResult::macro_f1}};

std::vector<double> each_seed(const Results& results,
                              const std::function<double(const Evaluation&)>& figure) {
  std::vector<double> values(results.seeds.size());
  std::ranges::transform(results.seeds, values.begin(), figure);
  return values;
}

std::vector<double> each_seed(const Results& results, const std::string& policy,
                              double PolicyResult::*figure) {
  return each_seed(results, [&](const Evaluation& run) { return run.policy(policy).*figure; });
}

nlohmann::ordered_json spread_json(const std::vector<double>& values) {
  const Spread spread = spread_of(values);
  return {{"mean", spread.mean},
          {"std", spread.deviation},
          {"min", spread.least},
          {"max", spread.greatest},
          {"values", values}};
}

// These two need --max-error. The error is NaN for a seed that answers nothing.
double share_answered(const Evaluation& run) {
  return run.selective->figures.tally.answered_share();
}
double error_of_answers(const Evaluation& run) { return run.selective->figures.tally.error(); }

// Empty without --max-error.
std::string promise_over_seeds(const Results& results) {
  if (!results.overall.selective) return "";
  const auto in_words = [](const std::vector<double>& values) {
    const Spread spread = spread_of(values);
    return concat(percent_cell(spread.mean).text, "% (from ",
                  range({spread.least, spread.greatest}, percent_cell), ')');
  };
  const std::vector<double> answered = each_seed(results, share_answered);
  const std::string text =
      "Under --max-error, the seeds answer " + in_words(answered) + " of the samples";
  if (std::ranges::max(answered) == 0) return text + ". ";
  return text + ", and " + in_words(each_seed(results, error_of_answers)) +
         " of their answers are wrong. ";
}

std::string meaning_of_spread(const Results& results) {
  return concat(
      promise_over_seeds(results),
      "SD is the standard deviation between the seeds. A seed draws the random choices of training "
      "and whatever part of the split the data does not give, so SD says how far a rerun on this "
      "data moves. It is no confidence interval, even divided by the root of the number of seeds: "
      "all runs share the same samples. Every other figure, and the model, is that of seed ",
      results.seed, '.');
}

// A row for each policy and seed, for a program to read.
Table seed_numbers(const Results& results) {
  Table table = {"", {"policy", "seed"}};
  for (const SeedFigure& figure : kSeedFigures) table.header.emplace_back(figure.key);
  for (const PolicyResult& policy : results.overall.policies) {
    for (Index i = 0; i < std::ssize(results.seeds); ++i) {
      std::vector<Cell> row = {policy_title(policy.name), concat(results.seed + i)};
      for (const SeedFigure& figure : kSeedFigures)
        row.push_back(figure.cell(results.seeds[i].policy(policy.name).*figure.value));
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

}  // namespace

Table spread_table(const Results& results) {
  Table table = {
      concat("Means over the seeds ", results.seed, " to ", results.seed + results.seeds.size() - 1,
             ", in percent"),
      {"policy", "accuracy", "SD", "lowest", "highest", "views", "views SD", "gain", "gain SD"}};
  for (const PolicyResult& policy : results.overall.policies) {
    const auto over_seeds = [&](double PolicyResult::*figure) {
      return spread_of(each_seed(results, policy.name, figure));
    };
    const Spread accuracy = over_seeds(&PolicyResult::accuracy);
    const Spread views = over_seeds(&PolicyResult::mean_views);
    const Spread gain = over_seeds(&PolicyResult::gain);
    table.rows.push_back({policy_title(policy.name), percent_cell(accuracy.mean),
                          percent_cell(accuracy.deviation), percent_cell(accuracy.least),
                          percent_cell(accuracy.greatest), decimal_cell(views.mean),
                          decimal_cell(views.deviation), signed_percent_cell(gain.mean),
                          percent_cell(gain.deviation)});
  }
  return table;
}

nlohmann::ordered_json seeds_json(const Results& results) {
  nlohmann::ordered_json json;
  for (Index i = 0; i < std::ssize(results.seeds); ++i) json["seeds"].push_back(results.seed + i);
  for (const PolicyResult& policy : results.overall.policies) {
    for (const SeedFigure& figure : kSeedFigures) {
      json["policies"][policy.name][figure.key] =
          spread_json(each_seed(results, policy.name, figure.value));
    }
  }
  if (results.overall.selective) {
    json["answered"] = spread_json(each_seed(results, share_answered));
    json["error"] = spread_json(each_seed(results, error_of_answers));
  }
  if (results.follows_paper() && !paper_metrics_in(results.overall).empty())
    json["paper_protocol_accuracy"] = spread_json(each_seed(results, paper_protocol_accuracy));
  for (const Evaluation& run : results.seeds) {
    if (run.selective) json["selective"].push_back(selective_json(*run.selective));
  }
  return json;
}

std::string seeds_text(const Results& results) {
  if (results.seeds.size() < 2) return "";
  const std::string promise =
      results.overall.selective ? '\n' + to_text(promise_by_seed(results)) : "";
  return concat(promise, '\n', to_text(spread_table(results)), meaning_of_spread(results), '\n');
}

void add_seeds(Page& page, const Results& results) {
  if (results.seeds.size() < 2) return;
  page.section("Over several seeds");
  page.table("seeds", spread_table(results), meaning_of_spread(results));
  page.save_table("each-seed", seed_numbers(results));
}

}  // namespace mvtta
