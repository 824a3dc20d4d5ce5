// Follows one test sample through the policy, in a row of numbered steps.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.h"
#include "recipes/recipe.h"
#include "report/draw/html.h"
#include "report/opening.h"

namespace mvtta {
namespace {

constexpr Index kMostCandidates = 3;
constexpr Index kMostLaterViews = 4;

std::string bar(const std::string& name, double share, const std::string& value,
                const char* style) {
  return element("div",
                 {{"class", concat("bar ", style)}, {"style", "--share: " + css_percent(share)}},
                 concat(name_html(name), ' ', element("span", {}, value)));
}

std::string step(const std::string& title_html, const std::string& html, const std::string& chart) {
  return element("li", {},
                 box("words", element("h3", {}, title_html) + html) + box("chart", chart));
}

std::string sentence(const std::string& html) { return element("p", {}, html); }

// The fewest digits, from three up, that show the two numbers to differ.
int digits_to_tell_apart(double a, double b) {
  int digits = 3;
  while (a != b && digits < 17 && threshold_text(a, digits) == threshold_text(b, digits)) ++digits;
  return digits;
}

class WalkthroughWriter {
 public:
  WalkthroughWriter(const Results& results, const Thumbnails& thumbnails)
      : results_(results),
        set_(results.set),
        walk_(results.overall.threshold.walkthrough.value()),
        label_(set_.samples[walk_.sample].label),
        words_(find_recipe(results.recipe).threshold_words),
        thumbnails_(thumbnails) {}

  std::string steps() const {
    std::string html = view_step("Look at ", walk_.looks.front()) + threshold_step();
    if (walk_.looks.size() > 1) html += choice_step() + view_step("Add ", walk_.looks[1]);
    if (walk_.looks.size() > 2) html += later_views_step();
    return element("ol", {{"class", "steps"}}, html + answer_step());
  }

  // It says how the sample was picked, so that nobody takes it for a typical one.
  std::string how_to_read() const {
    const char* const why[] = {"This sample was picked from those that were fixed",
                               "No sample was fixed, so this is one that took more views",
                               "Every sample that took more views was broken, like this one",
                               "No sample took more views"};  // in the order of Outcome
    return concat(words_.rule,
                  " A percentage is the probability of a class, and the true class is green. ",
                  why[static_cast<int>(walk_.outcome)],
                  results_.folds.empty() ? "." : ", and is shown with its own fold's model.");
  }

 private:
  std::string probability_bars(const std::vector<double>& probabilities) const {
    std::string html;
    for (Index i = 0; i < std::ssize(walk_.classes); ++i) {
      html += bar(set_.classes[walk_.classes[i]], probabilities[i], as_percent(probabilities[i]),
                  walk_.classes[i] == label_ ? "truth" : "");
    }
    return html;
  }

  std::string view_step(const char* verb, const Walkthrough::Look& look) const {
    const std::string picture = thumbnail_html(thumbnails_, walk_.sample, look.view);
    return step(verb + name_html(set_.views[look.view]),
                picture.empty() ? sentence("What the model makes of this view alone.") : picture,
                probability_bars(look.alone));
  }

  // "0.83, is above τ"
  std::string comparison(double urge) const {
    return concat(
        element("b", {}, threshold_text(urge, digits_to_tell_apart(urge, walk_.threshold))),
        urge > walk_.threshold ? ", is above " : ", is not above ", words_.threshold);
  }

  // The middle 70% of the scale runs from the least to the greatest urge of any test sample, so
  // that both sides of the threshold show even where it lies beyond them all.
  std::string gauge(double urge) const {
    const double span = walk_.greatest_urge / 2 - walk_.least_urge / 2;
    const auto place = [&](double value) {
      const double offset = value / 2 - walk_.least_urge / 2;
      return css_percent(std::clamp(0.15 + 0.7 * (offset == 0 ? 0 : offset / span), 0.1, 0.9));
    };
    const std::string label =
        concat(words_.symbol, " = ",
               threshold_text(walk_.threshold, digits_to_tell_apart(urge, walk_.threshold)));
    return element("div",
                   {{"class", "gauge"},
                    {"style",
                     concat("--threshold: ", place(walk_.threshold), "; --urge: ", place(urge))}},
                   element("span", {}, label)) +
           box("ends", "<span>answer now</span> <span>look again</span>");
  }

  std::string threshold_step() const {
    const double urge = walk_.looks.front().urge;
    if (urge == kNoUrge) return step("Look again?", sentence("No. It has no other view."), "");
    const std::string metric = results_.follows_paper()
                                   ? concat(" (", name_html(policy_title(results_.headline)), ')')
                                   : "";
    return step("Look again?",
                sentence(concat(urge > walk_.threshold ? "Yes. " : "No. ", words_.urge, metric,
                                ", ", comparison(urge), '.')),
                gauge(urge));
  }

  // Where merits tie, the view that was taken goes first.
  std::string candidate_bars() const {
    const Index taken = walk_.looks[1].view;
    std::vector<Walkthrough::Candidate> candidates = walk_.looks.front().candidates;
    std::stable_partition(candidates.begin(), candidates.end(),
                          [&](const auto& other) { return other.view == taken; });
    candidates.resize(std::min(std::ssize(candidates), kMostCandidates));
    const double best = candidates.front().merit;
    std::string html;
    for (const auto& [view, merit] : candidates) {
      const std::string value =
          results_.follows_paper()
              ? concat(std::lround(merit), merit == 1 ? " vote" : " votes")
              : threshold_text(merit, digits_to_tell_apart(best, walk_.threshold));
      html +=
          bar(set_.views[view], best > 0 ? merit / best : 0, value, view == taken ? "taken" : "");
    }
    return html;
  }

  std::string reason_for_choice() const {
    const std::vector<Walkthrough::Candidate>& candidates = walk_.looks.front().candidates;
    if (candidates.size() == 1) return "It is the sample's only other view.";
    if (!results_.follows_paper()) return words_.choice;
    const std::string guess = name_html(set_.classes[walk_.first_answer]);
    if (candidates.front().merit == 0)
      return concat("No training sample of ", guess,
                    " voted for these views, so it is the first in rank.");
    return concat(
        "It looks like ", guess, ", whose training samples were most often surest there.",
        candidates[0].merit == candidates[1].merit ? " A tie goes to the earlier view." : "");
  }

  std::string choice_step() const {
    return step("Choose " + name_html(set_.views[walk_.looks[1].view]),
                sentence(reason_for_choice()), candidate_bars());
  }

  std::string later_views_step() const {
    Names views;
    std::string pictures;
    for (Index i = 2; i < std::min(std::ssize(walk_.looks), 2 + kMostLaterViews); ++i) {
      views.push_back(name_html(set_.views[walk_.looks[i].view]));
      pictures += thumbnail_html(thumbnails_, walk_.sample, walk_.looks[i].view);
    }
    const Index rest = std::ssize(walk_.looks) - 2 - kMostLaterViews;
    return step("Go on",
                sentence(concat(words_.urge, ", now ", comparison(walk_.looks[1].urge),
                                ". It adds ", joined(views, ", then "),
                                rest > 0 ? concat(" and ", rest, " more.") : ".")),
                box("views", pictures));
  }

  std::string answer_step() const {
    const Walkthrough::Look& last = walk_.looks.back();
    const bool right = walk_.answer == label_;
    const std::string answer = element("span", {{"class", right ? "right" : "wrong"}},
                                       name_html(set_.classes[walk_.answer]));
    std::string html = concat(walk_.looks.size() > 1 ? words_.fusion : "The one view", " gives ",
                              answer, right ? ", which is right." : ", which is wrong.");
    if (walk_.looks.size() > 1 && last.urge != kNoUrge)
      html += concat(' ', words_.urge, ", now ", comparison(last.urge), '.');
    return step("Answer", sentence(html), probability_bars(last.fused));
  }

  const Results& results_;
  const SampleSet& set_;
  const Walkthrough& walk_;
  Index label_;
  const ThresholdWords& words_;
  const Thumbnails& thumbnails_;
};

}  // namespace

void add_walkthrough(Page& page, const Results& results, const Thumbnails& thumbnails) {
  const std::optional<Walkthrough>& walk = results.overall.threshold.walkthrough;
  if (!walk) return;
  const WalkthroughWriter writer(results, thumbnails);
  page.add_html(
      element("h2", {}, "One test sample: " + name_html(results.set.samples[walk->sample].name)));
  page.add_html(figure_html(writer.steps(), writer.how_to_read()));
}

}  // namespace mvtta
