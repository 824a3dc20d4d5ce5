#include "method/evaluation/walkthrough.h"

#include <algorithm>
#include <map>

namespace mvtta {
namespace {

constexpr Index kClassesFollowed = 3;

const Trajectory& most_telling(const std::vector<Trajectory>& trajectories, double threshold) {
  std::map<std::pair<Outcome, Index>, std::vector<const Trajectory*>> alike;
  for (const Trajectory& trajectory : trajectories) {
    const Index views = trajectory.views_at(threshold);
    alike[{trajectory.outcome_after(views), views}].push_back(&trajectory);
  }
  const std::vector<const Trajectory*>& best = alike.begin()->second;
  return *best[best.size() / 2];
}

// The classes that must be shown, and then the likeliest others, all by falling probability.
std::vector<Index> classes_to_follow(std::vector<Index> classes, const Probabilities& first) {
  const auto probability = [&](Index c) { return first[c]; };
  std::ranges::sort(classes);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  std::vector<Index> likeliest = numbers_below(std::ssize(first));
  std::ranges::stable_sort(likeliest, std::greater(), probability);
  for (const Index c : likeliest) {
    if (std::ssize(classes) < kClassesFollowed && std::ranges::count(classes, c) == 0)
      classes.push_back(c);
  }
  std::ranges::stable_sort(classes, std::greater(), probability);
  return classes;
}

Walkthrough::Look last_look(const ThresholdRule& rule, const Seen& seen,
                            const std::vector<Index>& classes) {
  Walkthrough::Look look = {seen.views.back(),
                            items_at(rule.eager->belief({.logits = {seen.logits.back()}}), classes),
                            items_at(rule.eager->belief(seen), classes), rule.urge(seen)};
  if (look.urge == kNoUrge) return look;
  for (const Index view : seen.available) look.candidates.push_back({view, rule.merit(seen, view)});
  std::ranges::stable_sort(look.candidates, std::greater(), &Walkthrough::Candidate::merit);
  return look;
}

void find_range_of_urges(const std::vector<Trajectory>& trajectories, Walkthrough& walk) {
  walk.least_urge = -kNoUrge;
  walk.greatest_urge = kNoUrge;
  for (const Trajectory& trajectory : trajectories) {
    for (const Trajectory::Step& step : trajectory.steps) {
      if (step.urge != kNoUrge) walk.least_urge = std::min(walk.least_urge, step.urge);
      walk.greatest_urge = std::max(walk.greatest_urge, step.urge);
    }
  }
}

}  // namespace

Walkthrough walk_through(const ThresholdRule& rule, double threshold, const Outputs& outputs,
                         const std::vector<Trajectory>& trajectories) {
  const Trajectory& chosen = most_telling(trajectories, threshold);
  const Index views = chosen.views_at(threshold);
  Walkthrough walk = {.sample = chosen.sample,
                      .outcome = chosen.outcome_after(views),
                      .first_answer = chosen.steps.front().answer,
                      .answer = chosen.steps[views - 1].answer,
                      .threshold = threshold};
  replay(*rule.eager, outputs, chosen.sample, [&](const Seen& seen) {
    if (walk.looks.empty()) {
      walk.classes = classes_to_follow({chosen.label, walk.first_answer, walk.answer},
                                       rule.eager->belief(seen));
    }
    if (std::ssize(seen.views) <= views) walk.looks.push_back(last_look(rule, seen, walk.classes));
  });
  find_range_of_urges(trajectories, walk);
  return walk;
}

}  // namespace mvtta
