// The slider for the threshold. All that it can show is written here, stop by stop, and report.js
// copies the text of one stop into the places that name it in `data-shows`.
#include <algorithm>
#include <map>

#include "core/format.h"
#include "recipes/recipe.h"
#include "report/assets.h"
#include "report/draw/html.h"
#include "report/draw/markup.h"
#include "report/examples.h"
#include "report/opening.h"

namespace mvtta {
namespace {

constexpr Index kRowsWithoutScript = 8;

struct SourceWords {
  const char* mark;  // under the curves
  const char* story;
};

SourceWords words_for(ThresholdSource source) {
  switch (source) {
    case ThresholdSource::kValidation:
      return {"chosen", "was chosen on held-out validation samples"};
    case ThresholdSource::kGoal:
      return {"chosen", "was chosen on held-out samples, to meet your goal"};
    case ThresholdSource::kDefault:
      return {"default", "is the default, which no test label chose"};
    case ThresholdSource::kHand:
      break;
  }
  return {"set by hand", "was set by hand, with --tau"};
}

class SliderWriter {
 public:
  explicit SliderWriter(const Results& results)
      : results_(results),
        words_(find_recipe(results.recipe).threshold_words),
        source_(words_for(results.overall.threshold.source)),
        slider_(slider_of(results)),
        last_(std::ssize(slider_.stops) - 1),
        chosen_digits_(digits_to_type_threshold(results)),
        examples_(choose_examples(results, slider_)) {}

  bool can_slide() const { return last_ > 0; }

  std::string examples_html(const Thumbnails& thumbnails) const {
    const auto cards = [&](Outcome outcome) {
      return cards_html(results_, examples_, slider_.chosen, outcome, thumbnails);
    };
    return figure_html(
        concat(shows("h3", "fixes"), cards(Outcome::kFixed), shows("h3", "breaks"),
               cards(Outcome::kBroken)),
        "Each card has the views that were taken, and the answer with its probability before and "
        "after the extra ones. A wrong answer is followed by the true class.");
  }

  std::string explorer_html(const Thumbnails& thumbnails) const {
    const std::string slider =
        figure_html(concat(box("strips", strips()), controls(), stop_list()),
                    concat("The curves show the test samples as ", words_.threshold,
                           " rises, in steps that are closer where few views are taken. The dotted "
                           "line is the reported result."));
    return element("div", {{"class", "explorer"}, {"style", "--chosen: " + place(slider_.chosen)}},
                   slider + examples_html(thumbnails));
  }

  std::string introduction() const {
    return concat("The higher ", words_.threshold,
                  ", the fewer views are taken. A better value that you find by sliding is chosen "
                  "on test labels, so its accuracy is too high a guess for new data.",
                  results_.folds.empty() ? "" : " The slider gives every fold the same value.");
  }

  // Every so many stops, with both ends and the chosen one.
  Table table(Index every) const {
    Table table = {"", {words_.key, "accuracy (%)", "mean views", "fixed", "broken"}};
    for (Index i = 0; i <= last_; ++i) {
      if (i % every != 0 && i != last_ && i != slider_.chosen) continue;
      const Stop& stop = slider_.stops[i];
      Cell threshold =
          threshold_of(i) + (i == slider_.chosen ? concat(" (", source_.mark, ')') : "");
      threshold.number = stop.threshold;
      table.rows.push_back({threshold, percent_cell(stop.accuracy), decimal_cell(stop.mean_views),
                            decimal_cell(stop.fixed, 0), decimal_cell(stop.broken, 0)});
    }
    return table;
  }
  Table short_table() const { return table(1 + last_ / kRowsWithoutScript); }

 private:
  std::string place(Index stop) const {
    return css_percent(1.0 * stop / std::max<Index>(last_, 1));
  }

  // The others are round numbers, and are shown in full so that they can be typed.
  std::string threshold_of(Index stop) const {
    if (const std::optional<double> threshold = slider_.stops[stop].threshold)
      return threshold_text(*threshold, stop == slider_.chosen ? chosen_digits_ : 15);
    std::vector<double> own;
    own.reserve(results_.folds.size());
    for (const Evaluation& fold : results_.folds) own.push_back(fold.threshold.value.value_or(0));
    if (own.empty()) return "";
    return concat(threshold_text(std::ranges::min(own), 3), " to ",
                  threshold_text(std::ranges::max(own), 3));
  }

  std::string verdict(Index stop) const {
    const Stop& chosen = slider_.stops[slider_.chosen];
    if (stop == slider_.chosen) {
      return concat("This is the reported result. ",
                    chosen.threshold ? "The value " : "Each fold's own value ", source_.story, '.');
    }
    return concat("This is not the reported result, which is ", as_percent(chosen.accuracy), '.',
                  slider_.stops[stop].accuracy > chosen.accuracy
                      ? " It looks better, but it took the test labels to find it."
                      : "");
  }

  std::string changed_title(Index stop, Outcome outcome) const {
    const bool fixed = outcome == Outcome::kFixed;
    const Index count = fixed ? slider_.stops[stop].fixed : slider_.stops[stop].broken;
    const Index shown = std::ranges::count(examples_.shown[stop], outcome,
                                           [&](Index i) { return examples_.all[i].outcome; });
    const Index samples = std::ssize(results_.overall.policy("single_view").decisions);
    return concat(fixed ? "Fixed: " : "Broken: ", count, " of ", samples, " test samples",
                  shown < count ? concat(" (", shown, " shown)") : "");
  }

  std::map<std::string, std::string> texts(Index i) const {
    const Stop& stop = slider_.stops[i];
    const std::string views = with_decimals(stop.mean_views, 2);
    Names cards;
    for (const Index card : examples_.shown[i]) cards.push_back(concat(card));
    return {{"threshold", threshold_of(i)},
            {"accuracy", as_percent(stop.accuracy)},
            {"views", views},
            {"fixed", concat(stop.fixed)},
            {"broken", concat(stop.broken)},
            {"fixes", changed_title(i, Outcome::kFixed)},
            {"breaks", changed_title(i, Outcome::kBroken)},
            {"verdict", verdict(i)},
            {"spoken",
             concat(threshold_of(i), ": ", as_percent(stop.accuracy), " at ", views, " views")},
            {"cards", joined(cards, " ")},
            {"at", place(i)}};
  }

  // It starts with the chosen stop's text, which is what a reader without scripts sees.
  std::string shows(const char* tag, const std::string& what) const {
    return element(tag, {{"data-shows", what}}, escaped(texts(slider_.chosen).at(what)));
  }

  std::string stop_list() const {
    std::string html;
    for (Index i = 0; i <= last_; ++i) {
      Attributes attributes;
      for (const auto& [what, text] : texts(i)) attributes.emplace_back("data-" + what, text);
      html += element("option", attributes, "") + '\n';
    }
    return element("datalist", {}, html);
  }

  // In a box that is `last_` wide and 100 high. The folds' own thresholds are not on the curve.
  template <class Number>
  std::string curve(Number Stop::*field, double low, double high, const char* style = "") const {
    std::string points;
    for (Index i = 0; i <= last_; ++i) {
      const double share = high > low ? (slider_.stops[i].*field - low) / (high - low) : 0;
      if (slider_.stops[i].threshold)
        points += concat(i, ',', with_decimals(94 - 88 * share, 1), ' ');
    }
    return element("polyline", {{"class", style}, {"points", points}}, "");
  }

  std::string strip(const std::string& readout, const std::string& scale,
                    const std::string& curves) const {
    const Attributes stretched = {{"viewBox", concat("0 0 ", last_, " 100")},
                                  {"preserveAspectRatio", "none"},
                                  {"aria-hidden", "true"}};
    return box("readout", readout + element("span", {{"class", "faint"}}, "scale " + scale)) +
           box("strip", element("svg", stretched, curves));
  }

  std::string strips() const {
    const std::vector<Stop>& stops = slider_.stops;
    const auto [worst, best] = std::ranges::minmax(stops, {}, &Stop::accuracy);
    const double views = stops.front().mean_views;
    const Index changed = std::max(std::ranges::max(stops, {}, &Stop::fixed).fixed,
                                   std::ranges::max(stops, {}, &Stop::broken).broken);
    return concat(
        strip("Accuracy " + shows("b", "accuracy"),
              concat(as_percent(worst.accuracy), " to ", as_percent(best.accuracy)),
              curve(&Stop::accuracy, worst.accuracy, best.accuracy)),
        strip("Mean views " + shows("b", "views"), "1 to " + with_decimals(views, 2),
              curve(&Stop::mean_views, 1, views)),
        strip(concat("<span class=right>Fixed</span> ", shows("b", "fixed"),
                     " <span class=wrong>Broken</span> ", shows("b", "broken")),
              concat("0 to ", changed),
              curve(&Stop::fixed, 0, changed, "right") + curve(&Stop::broken, 0, changed, "wrong")),
        box("mark", source_.mark));
  }

  std::string controls() const {
    const std::string input = start_tag("input", {{"type", "range"},
                                                  {"class", "control"},
                                                  {"aria-label", words_.threshold},
                                                  {"min", "0"},
                                                  {"max", concat(last_)},
                                                  {"value", concat(slider_.chosen)},
                                                  {"autocomplete", "off"}});
    const std::string verdict =
        concat(element("b", {}, concat(words_.symbol, " = ", shows("span", "threshold"), ". ")),
               shows("span", "verdict"));
    return concat(input, box("ends", "<span>more views</span> <span>fewer views</span>"),
                  element("p", {{"class", "verdict"}}, verdict),
                  element("button", {{"class", "control"}}, "Back to the reported result"));
  }

  const Results& results_;
  const ThresholdWords& words_;
  SourceWords source_;
  Slider slider_;
  Index last_;  // the last stop
  int chosen_digits_;
  Examples examples_;
};

}  // namespace

void add_slider(Page& page, const Results& results, const Thumbnails& thumbnails) {
  const SliderWriter writer(results);
  if (!writer.can_slide()) {
    page.section("Samples whose answer changed");
    return page.add_html(writer.examples_html(thumbnails));
  }
  page.section("What changes with " + find_recipe(results.recipe).threshold_words.threshold);
  page.paragraph(writer.introduction());
  page.add_html(writer.explorer_html(thumbnails));
  page.add_html("<div class=without-script>");
  page.table("slider", writer.short_table(), "Each row is one position of the slider.");
  page.save_table("slider", writer.table(1));
  page.add_html(concat("</div><script>", kSliderScript, "</script>\n"));
}

}  // namespace mvtta
