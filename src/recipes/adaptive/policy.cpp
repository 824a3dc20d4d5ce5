#include "recipes/adaptive/policy.h"

#include "core/format.h"
#include "recipes/adaptive/price.h"

namespace mvtta {

Offer AdaptivePolicy::best_offer(const Probabilities& belief, Index seen,
                                 const std::vector<Index>& candidates) const {
  Offer best;
  for (const Index view : candidates) {
    const double worth = statistics.discount(seen) * statistics.gain(belief, view) / costs[view];
    if (best.view == kNone || worth > best.worth) best = {view, worth};
  }
  return best;
}

Index AdaptivePolicy::next_view(const Seen& seen) const {
  const Offer best = best_offer(belief(seen), std::ssize(seen.views), seen.available);
  return best.beats(price) ? best.view : kNone;
}

Index AdaptivePolicy::best_view(const Seen& seen) const {
  return best_offer(belief(seen), std::ssize(seen.views), seen.available).view;
}

Names AdaptivePolicy::explain(const Seen& seen, const SampleSet& names) const {
  if (seen.available.empty()) return {"No other view can be taken"};
  Names worths;
  for (const Index view : seen.available) {
    const double worth = best_offer(belief(seen), std::ssize(seen.views), {view}).worth;
    worths.push_back(concat(names.views[view], ' ', with_decimals(worth, 4)));
  }
  const Index next = next_view(seen);
  return {concat("Expected gain for its cost: ", joined(worths), ". ",
                 next == kNone ? "None" : names.views[next], " is above the price, ", price)};
}

void AdaptivePolicy::add_results(const Outputs& outputs, const Subset& test,
                                 const Settings& settings, Evaluation& evaluation) const {
  const bool has_goal = settings.budget > 0 || settings.target_accuracy > 0;
  ThresholdSource source = has_goal ? ThresholdSource::kGoal : ThresholdSource::kDefault;
  if (settings.tau) source = ThresholdSource::kHand;
  evaluation.threshold = test_threshold(rule_of(*this), price, source, outputs, test);
  const Trajectories trajectories(*this, outputs.set, evaluation.threshold.trajectories);
  evaluation.curve = trajectories.curve();
  evaluation.mean_cost = trajectories.point(price).mean_cost;
  if (settings.target_accuracy == 0) return;
  const std::string note = missed_target(settings);
  evaluation.target_reachable = note.empty();
  if (!note.empty()) evaluation.notes.push_back(note);
}

std::string AdaptivePolicy::missed_target(const Settings& settings) const {
  const std::string target = concat("the target accuracy of ", 100 * settings.target_accuracy, '%');
  const std::string best =
      concat(settings.budget > 0 ? " within the budget" : "", ": the best out of fold is ",
             as_percent(expected.accuracy), " at ", with_decimals(expected.mean_views, 2),
             " views, and that is used");
  if (expected.accuracy < settings.target_accuracy) return concat(target, " is unreachable", best);
  if (!assurance || assurance->accuracy >= settings.target_accuracy) return "";
  return concat(target, " cannot be assured", best, ". This estimate reaches the target, but ",
                assurance->groups, " groups are too few to be sure of more than ",
                as_percent(assurance->accuracy));
}

// What was measured out of fold held only for the old price.
std::shared_ptr<RecipePolicy> AdaptivePolicy::with_threshold(double new_price) const {
  const auto policy = std::make_shared<AdaptivePolicy>(*this);
  policy->price = new_price;
  policy->expected = {};
  policy->assurance.reset();
  return policy;
}

std::string AdaptivePolicy::summary() const {
  return concat("Adaptive: a view is taken above the price ", price, ". Out of fold, that gives ",
                as_percent(expected.accuracy), " accuracy at ",
                with_decimals(expected.mean_views, 2), " views\n");
}

}  // namespace mvtta
