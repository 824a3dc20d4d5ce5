#include "report/latex_tables.h"

#include "core/error.h"
#include "recipes/recipe.h"
#include "report/draw/latex.h"
#include "report/seeds.h"
#include "report/summary.h"

namespace mvtta {
namespace {

std::string training_caveat(const Results& results) {
  return results.test_samples_unseen ? "" : " The model may have been trained on the test samples.";
}

// A table travels without the report, so its caption must say all that its reader needs.
std::string paper_remark(const Results& results) {
  std::string text = concat(
      "Accuracies are in percent, and those at the best tau are too high a guess for new data. ",
      setting(results), '.');
  if (!results.follows_paper()) {
    text += concat(" The logits and their fusion are those of the ", results.recipe,
                   " recipe, so this is neither the paper's method nor that recipe's own policy.");
  }
  return text + training_caveat(results);
}

std::string policies_remark(const Results& results) {
  return concat("Views are the mean number that a sample took. The intervals rest on ",
                results.overall.groups.test, " test group(s). ", setting(results), '.');
}

std::string seeds_remark(const Results& results) {
  std::string text = concat(
      "SD is the standard deviation between the seeds, and no confidence interval. The oracle "
      "reads the test labels. The first run: ",
      setting(results), '.');
  if (results.overall.threshold.set_by_hand())
    text += concat(" The threshold of ", policy_title(results.headline), " was set by hand.");
  return text + training_caveat(results);
}

// The report's tables are wider than a printed page.
Table first_columns(Table table, Index count) {
  table.header.resize(count);
  for (std::vector<Cell>& row : table.rows) row.erase(row.begin() + count, row.end());
  return table;
}

}  // namespace

void save_latex_tables(Page& page, const Results& results) {
  page.save_file("tables/policies.tex",
                 to_latex(first_columns(policy_table(results), 4), policies_remark(results)));
  if (results.seeds.size() > 1) {
    page.save_file("tables/seeds.tex",
                   to_latex(first_columns(spread_table(results), 6), seeds_remark(results)));
  }
  const std::string remark = paper_remark(results);
  page.save_file("tables/paper-table-1.tex", to_latex(paper_table_1(results), remark));
  page.save_file("tables/paper-table-2.tex", to_latex(paper_table_2(results), remark));
}

}  // namespace mvtta
