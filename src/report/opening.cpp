#include "report/opening.h"

#include <cmath>
#include <limits>
#include <sstream>

#include "core/format.h"
#include "report/draw/html.h"
#include "report/draw/markup.h"
#include "report/promise.h"
#include "report/summary.h"

namespace mvtta {
namespace {

std::string result_sentence(const Results& results) {
  const PolicyResult& ours = results.overall.policy(results.headline);
  const std::string before = as_percent(results.overall.policy("single_view").accuracy);
  const std::string after = as_percent(ours.accuracy);
  if (ours.mean_views == 1)
    return concat("No sample took an extra view, so accuracy stayed at ", after, '.');
  const std::string change = before == after ? "left accuracy at " + after
                                             : concat(ours.gain > 0 ? "raised" : "lowered",
                                                      " accuracy from ", before, " to ", after);
  const bool may_be_chance =
      before != after && ours.gain_interval.low <= 0 && ours.gain_interval.high >= 0;
  return concat("Extra views ", change, ", at ", with_decimals(ours.mean_views, 2),
                " views a sample", may_be_chance ? ", though that may be chance." : ".");
}

// The headline policy answers every sample, which a model with a promise does not.
std::string promise_note(const Results& results) {
  std::istringstream lines(promise_text(results));
  std::string text;
  for (std::string line; std::getline(lines, line);) text += line + ". ";
  return text +
         "The accuracy, the sample and the slider show the policy without this promise, so that it "
         "answers every sample.";
}

std::string first_seed_note(const Results& results) {
  return concat("These figures are of seed ", results.seed, " alone, the first of ",
                results.seeds.size(), ". The means over the seeds are further down.");
}

std::string header_line(const char* style, const std::string& text) {
  return element("p", {{"class", style}}, escaped(shortened(text, 10 * kLongestText))) + '\n';
}

}  // namespace

void add_result(Page& page, const Results& results) {
  std::string html = header_line("faint", setting(results));
  html += element("h1", {}, result_sentence(results));
  html += header_line("headline", headline(results));
  if (results.seeds.size() > 1) html += header_line("note", first_seed_note(results));
  if (results.overall.threshold.set_by_hand())
    html += header_line("note", by_hand_sentence(results));
  if (results.overall.selective) html += header_line("note", promise_note(results));
  for (const std::string& note : results.notes()) html += header_line("note", "Note: " + note);
  page.add_html(element("header", {}, html));
}

std::string threshold_text(double threshold, int digits) {
  if (std::abs(threshold) >= std::numeric_limits<double>::max()) return threshold > 0 ? "∞" : "−∞";
  return concat(std::setprecision(digits), threshold);
}

}  // namespace mvtta
