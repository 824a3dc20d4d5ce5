// The adaptive recipe's policy: from the present belief, take the view of greatest expected gain
// for its cost, fuse it, and stop when no view is worth its price.
#pragma once

#include "recipes/adaptive/view_statistics.h"
#include "recipes/selection.h"

namespace mvtta {

// A view that might be taken next.
struct Offer {
  Index view = kNone;
  double worth = 0;  // its expected gain for each unit of cost

  bool beats(double price) const { return view != kNone && worth > price; }
};

// What the out-of-fold answers at one price show of the accuracy on new data.
struct Assurance {
  double accuracy = 0;  // a lower bound, with 95% confidence
  Index groups = 0;     // that it rests on
};

struct AdaptivePolicy : RecipePolicy {
  explicit AdaptivePolicy(ViewStatistics measured) : statistics(std::move(measured)) {
    name = "adaptive";
  }

  ViewStatistics statistics;
  std::vector<double> costs;  // of each view
  double price = 0;           // the worth that a view must exceed
  CurvePoint expected;        // how it did out of fold

  // Only under a target accuracy. Models of version 0.1 have none, and go by the estimate.
  std::optional<Assurance> assurance;

  // The first of greatest worth, which is discount * gain / cost. Its view is kNone if there are no
  // candidates.
  Offer best_offer(const Probabilities& belief, Index seen,
                   const std::vector<Index>& candidates) const;

  // Empty if there is no target accuracy or it is assured. Otherwise it says whether the estimate
  // itself falls short, or the groups are too few to be sure.
  std::string missed_target(const Settings& settings) const;

  Index next_view(const Seen& seen) const override;
  Index best_view(const Seen& seen) const override;
  Probabilities belief(const Seen& seen) const override { return statistics.fuse(seen.logits); }
  Names explain(const Seen& seen, const SampleSet& names) const override;
  void add_results(const Outputs&, const Subset& test, const Settings&, Evaluation&) const override;
  std::shared_ptr<RecipePolicy> with_threshold(double new_price) const override;
  std::string summary() const override;
  nlohmann::ordered_json summary_json() const override;
  nlohmann::json to_json() const override;
};

// Null unless the policy is for so many classes and views, and can be followed: every index is in
// range, and no number can turn a probability into NaN.
std::shared_ptr<RecipePolicy> read_adaptive_policy(const nlohmann::json& json, Index classes,
                                                   Index views);

}  // namespace mvtta
