#include "report/report.h"

#include "formats/sha256.h"
#include "recipes/recipe.h"
#include "report/assets.h"
#include "report/draw/html.h"
#include "report/draw/markup.h"
#include "report/figures.h"
#include "report/latex_tables.h"
#include "report/opening.h"
#include "report/per_class.h"
#include "report/promise.h"
#include "report/seeds.h"
#include "report/summary.h"
#include "report/unknown.h"

namespace mvtta {
namespace {

// The browser is told to fetch nothing, and to run no script but ours, which it knows by its hash.
std::string content_security_policy() {
  const std::array<std::uint8_t, 32> hash = Sha256().add(kSliderScript).digest();
  return concat("default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-",
                base64(std::string(hash.begin(), hash.end())), '\'');
}

std::string html_document(const std::string& title, const std::string& body) {
  return concat(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
)",
                start_tag("meta", {{"http-equiv", "Content-Security-Policy"},
                                   {"content", content_security_policy()}}),
                element("title", {}, escaped(title)), element("style", {}, kReportStyle),
                element("main", {}, body), "</html>\n");
}

void add_baselines(Page& page, const Results& results) {
  page.section("What the extra views buy");
  if (!results.folds.empty()) {
    page.paragraph(
        "Every sample is tested once. From here on, counts are summed over the folds, and curves "
        "and thresholds "
        "are the folds' means.");
  }
  page.figures(
      {accuracy_against_views(results)},
      "Each view has a cost, so a policy is better the further it lies up and to the left. "
      "The dot \"as reported\" is the result. The "
      "oracle reads the test labels, and is a ceiling only for policies that fuse at most one "
      "extra view.");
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

void add_unknown_alone(Page& page, const Results& results) {
  page.add_html(element("h1", {}, "Only classes that the model lacks were tested."));
  page.paragraph(setting(results));
  for (const std::string& note : results.notes()) page.paragraph("Note: " + note);
  add_unknown(page, results);
}

void add_every_section(Page& page, const Results& results, const Thumbnails& thumbnails) {
  const Thumbnails pictures = remembered(thumbnails);
  add_result(page, results);
  add_walkthrough(page, results, pictures);
  add_slider(page, results, pictures);
  add_baselines(page, results);
  add_seeds(page, results);

  results.follows_paper() ? add_stages(page, results) : add_own_policy(page, results);

  save_latex_tables(page, results);
  add_promise_section(page, results);
  add_per_class(page, results);
  add_mistakes(page, results);
  add_unknown(page, results);

  add_training(page, results);
}

}  // namespace

Report make_report(const Results& results, const Thumbnails& thumbnails) {
  Page page;
  tests_only_unknown(results) ? add_unknown_alone(page, results)
                              : add_every_section(page, results, thumbnails);
  return {html_document("mvtta: " + results.data, page.html()), page.files()};
}

void write_report(const OutputFolder& out, const Results& results, const Thumbnails& thumbnails) {
  const Report report = make_report(results, thumbnails);
  for (const auto& [path, text] : report.files) write_file(out.path(path), text, /*durable=*/false);
  out.write("report.html", report.html);
}

}  // namespace mvtta
