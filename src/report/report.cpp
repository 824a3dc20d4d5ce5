#include "report/report.h"

#include "recipes/recipe.h"
#include "report/draw/markup.h"
#include "report/figures.h"
#include "report/latex_tables.h"
#include "report/per_class.h"
#include "report/promise.h"
#include "report/seeds.h"
#include "report/summary.h"
#include "report/unknown.h"

namespace mvtta {
namespace {

const char* const kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 Helvetica, Arial, sans-serif; color: #222; background: #fff;
       max-width: 1400px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd; }
p { max-width: 58em; }
.headline { font-size: 1.15em; font-weight: bold; }
.row { display: flex; flex-wrap: wrap; gap: 8px 20px; align-items: flex-start; }
.row > div { max-width: 100%; overflow-x: auto; }
table { min-width: 22em; border-collapse: collapse; font-size: 14px; margin: 0.5em 0; }
caption { text-align: left; font-weight: bold; font-size: 13px; padding: 4px 0; }
th, td { padding: 3px 9px; border-bottom: 1px solid #e6e6e6; text-align: left; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.card { border: 1px solid #ddd; border-radius: 6px; padding: 8px 10px; font-size: 13px; }
.card .row { gap: 6px; margin: 4px 0; }
figure { margin: 0; color: #666; }
img { display: block; margin: auto; }
.right { color: #007a59; font-weight: bold; }
.wrong { color: #b34700; font-weight: bold; }
</style>
)";

void add_summary(Page& page, const Results& results) {
  page.paragraph(setting(results));
  page.add_html(concat("<p class=headline>", escaped(headline(results)), "</p>\n"));
  for (const std::string& note : results.notes()) page.paragraph("Note: " + note);
  if (!results.folds.empty()) {
    page.paragraph(
        "Every sample is tested once. Counts are summed over the folds, and curves and thresholds "
        "are the folds' means.");
  }
}

void add_baselines(Page& page, const Results& results) {
  page.section("What the extra views buy");
  page.figures(
      {accuracy_against_views(results)},
      "Each view has a cost, so a policy is better the further it lies up and to the left. "
      "The dot \"as chosen\" is the result: it was set without the test labels. The "
      "oracle reads them, and is a ceiling only for policies that fuse at most one extra view.");
  page.table("policies", policy_table(results), "A gain whose interval includes 0 may be chance.");
  page.save_table("policies", policy_numbers(results));
}

void add_own_policy(Page& page, const Results& results) {
  page.section("How the views were chosen");
  page.paragraph(find_recipe(results.recipe).policy_description);
  page.table("views-taken", views_taken_table(results),
             "Each row is one way through the views, with the test samples that went that way.");
}

void add_stages(Page& page, const Results& results) {
  page.section("Stage 1: the best extra view of each class");
  page.figures(
      vote_maps(results),
      "Each training sample votes for the extra view in which the model is least uncertain. "
      "The outlined view has the most votes, and is taken when that class is predicted.");
  page.section("Stage 2: when to take it (the paper's Fig. 4)");
  page.figures(
      sweep_plots(results),
      "The extra view is taken if the default view's uncertainty is above τ: nearly always at "
      "the left end of a curve, and never at the right end.");
  page.section("The paper's tables");
  page.table(
      "paper-table-1", paper_table_1(results),
      "The best τ is picked from each curve above by its test accuracy, as in the paper. So its "
      "accuracy can never fall below single view, and is too high a guess for new data.");
  page.table("paper-table-2", paper_table_2(results),
             "Each row gives the left end and the highest point of one curve above.");
}

void add_changed_samples(Page& page, const Results& results, const Thumbnails& thumbnails) {
  page.section("Samples whose answer changed");
  page.paragraph(
      "The views that were taken, and the answer with its probability before and after the "
      "extra ones. A wrong answer is followed by the true class's probability.");
  page.add_html(changed_samples_html(results, thumbnails, true) +
                changed_samples_html(results, thumbnails, false));
}

void add_mistakes(Page& page, const Results& results) {
  page.section("Mistakes and confidence");
  page.figures({confusion_map(results)},
               "A row is a true class and a column an answer, so mistakes lie off the diagonal.");
  page.table("mistakes", commonest_mistakes(results, 12),
             "Each row counts the samples of one class that were taken for another.");
  page.figures({calibration_plot(results)},
               "A model is calibrated if it is right as often as it is confident, along the dashed "
               "diagonal. The legend gives the mean distance from that, over the samples.");
}

void add_training(Page& page, const Results& results) {
  if (results.overall.training.empty()) return;
  page.section("Training");
  page.figures(training_plots(results), find_recipe(results.recipe).training_words.caption);
}

}  // namespace

Report make_report(const Results& results, const Thumbnails& thumbnails) {
  Page page;
  add_summary(page, results);
  add_changed_samples(page, results, thumbnails);
  add_baselines(page, results);
  add_seeds(page, results);

  results.follows_paper() ? add_stages(page, results) : add_own_policy(page, results);

  save_latex_tables(page, results);
  add_promise_section(page, results);
  add_per_class(page, results);
  add_mistakes(page, results);
  add_unknown(page, results);

  add_training(page, results);
  return {
      concat(kHead, "<title>mvtta: ", escaped(results.data),
             "</title>\n<h1>Multi-view test time augmentation</h1>\n", page.html(), "</html>\n"),
      page.files()};
}

void write_report(const OutputFolder& out, const Results& results, const Thumbnails& thumbnails) {
  const Report report = make_report(results, thumbnails);
  for (const auto& [path, text] : report.files) write_file(out.path(path), text, /*durable=*/false);
  out.write("report.html", report.html);
}

}  // namespace mvtta
