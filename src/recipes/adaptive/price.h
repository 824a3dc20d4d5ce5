// The adaptive policy at every price, and the price that meets the user's wishes.
#pragma once

#include "recipes/adaptive/policy.h"

namespace mvtta {

// With two classes and an ordinary view, this takes a second view below 92% confidence.
constexpr double kDefaultPrice = 0.15;

// Each is 0 if there is none.
struct Goals {
  double budget = 0;    // the mean cost that a sample may have
  double accuracy = 0;  // that new data should reach
};

// Its urge is the worth of the best view that is left, and a view's merit is its worth.
ThresholdRule rule_of(AdaptivePolicy policy);

// What the policy would do with some samples at any price.
class Trajectories {
 public:
  Trajectories(const AdaptivePolicy& policy, const Outputs& outputs, const Subset& samples)
      : Trajectories(policy, outputs.set, trace(rule_of(policy), outputs, samples)) {}
  Trajectories(const AdaptivePolicy& policy, const SampleSet& set, std::vector<Trajectory> traced)
      : set_(set), costs_(policy.costs), trajectories_(std::move(traced)) {}

  CurvePoint point(double price) const;
  Assurance assurance(double price) const;

  // From one view to all of them.
  std::vector<CurvePoint> curve() const;

 private:
  const SampleSet& set_;
  std::vector<double> costs_;  // of each view
  std::vector<Trajectory> trajectories_;
};

// Without goals, the default. With a budget alone, the lowest price within it. With an accuracy,
// the highest price within any budget whose assured accuracy reaches it or, if none does, the
// highest of the most accurate prices.
//
// The assured accuracy is a 95% bound for one price. Trying many gives luck more chances, so the
// promise is weaker: at most one time in ten is a target called reached that new data misses.
double choose_price(const Trajectories& trajectories, const Goals& goals);

// The cost of each view. A UsageError if the costs or the budget make no sense.
std::vector<double> view_costs(const Settings& settings, const Names& views);

// The policy that meets the settings' goals on these samples, whose logits must be out of fold.
AdaptivePolicy choose_policy(const Outputs& outputs, const Subset& samples,
                             const Settings& settings);

}  // namespace mvtta
