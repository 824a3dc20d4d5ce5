#include "report/examples.h"

#include <algorithm>

#include "core/format.h"
#include "report/draw/html.h"

namespace mvtta {
namespace {

constexpr Index kMostShown = 6;      // of one outcome at one stop
constexpr Index kMostExamples = 32;  // these two bound the size of the page
constexpr Index kMostViewsOnCard = 3;

class ExampleChooser {
 public:
  ExampleChooser(const Results& results, const Slider& slider)
      : set_(results.set),
        slider_(slider),
        before_(results.overall.policy("single_view").decisions),
        reported_(results.overall.policy(results.headline).decisions),
        trajectories_(results.overall.threshold.trajectories) {}

  // Adds examples until the stop has so many of that outcome, if it can.
  void provide(Index stop, Outcome outcome, Index wanted) {
    const Stop& counts = slider_.stops[stop];
    wanted = std::min(wanted, outcome == Outcome::kFixed ? counts.fixed : counts.broken);
    const Index missing =
        std::min(wanted - std::ssize(applying(stop, outcome)), kMostExamples - std::ssize(all_));
    if (missing <= 0) return;
    const std::vector<Index> others = without_example(stop, outcome);
    for (Index i = 0; i < missing; ++i) {
      const Index position = others[i * std::ssize(others) / missing];
      all_.push_back({position, outcome, decision_at(stop, position)});
    }
  }

  Examples result() const {
    Examples examples = {all_};
    for (Index stop = 0; stop < std::ssize(slider_.stops); ++stop) {
      examples.shown.push_back(applying(stop, Outcome::kFixed));
      append(examples.shown.back(), applying(stop, Outcome::kBroken));
    }
    return examples;
  }

 private:
  Decision decision_at(Index stop, Index position) const {
    if (stop == slider_.chosen) return reported_[position];
    return trajectories_[position].decision_at(slider_.stops[stop].threshold.value());
  }

  // The first examples whose sample takes just those views at this stop.
  std::vector<Index> applying(Index stop, Outcome outcome) const {
    std::vector<Index> found;
    for (Index i = 0; i < std::ssize(all_) && std::ssize(found) < kMostShown; ++i) {
      const Example& example = all_[i];
      if (example.outcome == outcome &&
          decision_at(stop, example.position).views == example.after.views)
        found.push_back(i);
    }
    return found;
  }

  // The samples of that outcome that the stop has no example of.
  std::vector<Index> without_example(Index stop, Outcome outcome) const {
    std::vector<Index> positions;
    for (Index i = 0; i < std::ssize(before_); ++i) {
      const Decision after = decision_at(stop, i);
      if (outcome_of(is_right(set_, before_[i]), is_right(set_, after), std::ssize(after.views)) ==
          outcome)
        positions.push_back(i);
    }
    for (const Index example : applying(stop, outcome))
      std::erase(positions, all_[example].position);
    return positions;
  }

  const SampleSet& set_;
  const Slider& slider_;
  const Decisions& before_;
  const Decisions& reported_;
  const std::vector<Trajectory>& trajectories_;
  std::vector<Example> all_;
};

std::string views_html(const SampleSet& set, const Decision& decision,
                       const Thumbnails& thumbnails) {
  const Index shown = std::min(std::ssize(decision.views), kMostViewsOnCard);
  std::string html;
  for (Index i = 0; i < shown; ++i) {
    const Index view = decision.views[i];
    html += element("span", {},
                    concat(thumbnail_html(thumbnails, decision.sample, view),
                           i > 0 && !thumbnails ? "+ " : "", name_html(set.views[view])));
  }
  const Index rest = std::ssize(decision.views) - shown;
  return box("views", rest > 0 ? html + box("rest", concat("+ ", rest, " more")) : html);
}

std::string answer_html(const SampleSet& set, const char* when, const Decision& decision) {
  const Index label = set.samples[decision.sample].label;
  const auto belief = [&](Index c, double probability) {
    return concat(name_html(set.classes[c]), ' ', as_percent(probability));
  };
  const bool right = decision.answer == label;
  const std::string answer = element("span", {{"class", right ? "right" : "wrong"}},
                                     belief(decision.answer, decision.probability));
  return element(
      "div", {},
      concat(when, ": ", answer,
             right ? "" : ", " + element("span", {}, belief(label, decision.label_probability))));
}

std::string card_text(const SampleSet& set, const Decision& before, const Decision& after,
                      const Thumbnails& thumbnails) {
  const Sample& sample = set.samples[after.sample];
  return concat(element("b", {}, name_html(sample.name)), " is ",
                name_html(set.classes[sample.label]), views_html(set, after, thumbnails),
                answer_html(set, "before", before), answer_html(set, "after", after));
}

}  // namespace

Examples choose_examples(const Results& results, const Slider& slider) {
  ExampleChooser chooser(results, slider);
  const auto provide = [&](Index stop, Index wanted) {
    for (const Outcome outcome : {Outcome::kFixed, Outcome::kBroken})
      chooser.provide(stop, outcome, wanted);
  };
  provide(slider.chosen, kMostShown);
  // Every stop gets one before any gets two. Those of few views go first, since what they fix
  // tends to stay fixed at the others.
  for (Index wanted = 1; wanted <= kMostShown; ++wanted) {
    for (Index stop = std::ssize(slider.stops) - 1; stop >= 0; --stop) provide(stop, wanted);
  }
  return chooser.result();
}

std::string cards_html(const Results& results, const Examples& examples, Index chosen,
                       Outcome outcome, const Thumbnails& thumbnails) {
  const Decisions& before = results.overall.policy("single_view").decisions;
  std::string html;
  for (Index i = 0; i < std::ssize(examples.all); ++i) {
    const Example& example = examples.all[i];
    if (example.outcome != outcome) continue;
    Attributes attributes = {{"class", "card"}, {"data-card", concat(i)}};
    if (std::ranges::count(examples.shown[chosen], i) == 0) attributes.emplace_back("hidden", "");
    html += element("div", attributes,
                    card_text(results.set, before[example.position], example.after, thumbnails));
  }
  return box("cards", html);
}

}  // namespace mvtta
