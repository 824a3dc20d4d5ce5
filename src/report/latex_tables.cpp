#include "report/latex_tables.h"

#include "core/error.h"
#include "report/draw/latex.h"
#include "report/summary.h"

namespace mvtta {
namespace {

// A table travels without the report, so its caption must say all that its reader needs.
std::string latex_remark(const Results& results) {
  std::string text = concat(
      "Accuracies are in percent, and those at the best tau are too high a guess for new data. ",
      setting(results), '.');
  if (!results.follows_paper()) {
    text += concat(" The logits and their fusion are those of the ", results.recipe,
                   " recipe, so this is neither the paper's method nor that recipe's own policy.");
  }
  if (!results.test_samples_unseen) text += " The model may have been trained on the test samples.";
  return text;
}

}  // namespace

void save_latex_tables(Page& page, const Results& results) {
  const std::string remark = latex_remark(results);
  page.save_file("tables/paper-table-1.tex", to_latex(paper_table_1(results), remark));
  page.save_file("tables/paper-table-2.tex", to_latex(paper_table_2(results), remark));
}

}  // namespace mvtta
