// The user's choices about the method. A saved model records them.
#pragma once

#include <optional>

#include "core/lists.h"

namespace mvtta {

struct Settings {
  std::string recipe = "paper";
  Index epochs = 0;  // 0: until the head fits its training samples
  Index seed = 0;
  Names metrics;
  std::string metric;             // the one that the headline and `predict` use
  std::string finetune = "none";  // or "last-stage" or "all"
  Index finetune_epochs = 0;      // 0: the default, here and below
  double finetune_rate = 0;

  // Set by hand, in place of the threshold that would be chosen for the policy that answers.
  std::optional<double> tau;

  // The share of known samples that may be called unknown.
  std::optional<double> unknown_rate;

  std::string head = "trained";  // or "checkpoint": its own last layer, as it is
  bool given_features = false;   // from --features, so that there is no backbone

  // Goals, for a recipe that can trade views against accuracy.
  double budget = 0;  // 0 is none, here and below
  double target_accuracy = 0;
  Names view_costs;  // "sagittal=3"
  Names without;     // parts of the recipe that are left out, to see what they add

  // The promise: with this confidence, at most this share of the answers given are wrong.
  double max_error = 0;   // 0: nothing is promised, and no sample is deferred
  double confidence = 0;  // 0: the default

  // Not a choice: it rises when a recipe's constants change, so that a saved model keeps its own.
  Index edition = 2;

  bool trains_head() const { return head == "trained"; }
  bool finetunes() const { return finetune != "none"; }
  Index tuning_epochs() const { return finetune_epochs > 0 ? finetune_epochs : 3; }

  // The early layers serve every later one, so training them takes smaller steps.
  double tuning_rate() const {
    return finetune_rate > 0 ? finetune_rate : (finetune == "all" ? 1e-5 : 1e-4);
  }

  double allowed_unknown_rate() const { return unknown_rate.value_or(0.02); }
  double promised_confidence() const { return confidence > 0 ? confidence : 0.9; }

  bool uses(const std::string& part) const { return position_of(part, without) < 0; }

  // Those that shape the model and are not at their defaults, as typed: "--budget 1.5".
  Names changed_options() const;

  // A sentence for each metric that such a model cannot have, which says why. There is none
  // if any other metric is left out too, since then nobody expects them all.
  Names notes_on_metrics() const;

  // Checks `metrics` and `metric` against those that are `available`, and fills in what is empty:
  // with all that are available and possible, apart from those that are `off_by_default`.
  void settle_metrics(const Names& available, const Names& off_by_default = {});

  // Takes over those of the two that are `given`, as when a saved model meets new options.
  void change_metrics(const Settings& given, const Names& available);

  // Likewise for the costs, and for the budget and the target, which go together. A tau
  // takes the place of those two, and lasts only until the next change.
  void change_goals(const Settings& given);
};

// For a recipe that takes no goals: throws a UsageError if there are any.
void refuse_goals(const Settings& settings, const Names& views);

}  // namespace mvtta
