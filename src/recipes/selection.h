// How a model takes its views: all that is chosen after training, before any test sample is seen.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "core/error.h"
#include "method/evaluation/results.h"
#include "recipes/settings.h"

namespace mvtta {

// A policy that a recipe brings, to answer in place of the paper's gate.
struct RecipePolicy : Policy {
  virtual nlohmann::json to_json() const = 0;  // for model.json

  // Adds whatever it has to report besides its decisions, such as a curve or a note.
  virtual void add_results(const Outputs&, const Subset& test, const Settings&,
                           Evaluation&) const = 0;

  // The same policy with its threshold set by hand, for --tau on a saved model.
  virtual std::shared_ptr<RecipePolicy> with_threshold(double) const {
    throw UsageError("--tau: the policy of this recipe has no threshold");
  }

  // What `select` prints of it, as a line and as JSON.
  virtual std::string summary() const = 0;
  virtual nlohmann::ordered_json summary_json() const = 0;
};

class DeferringPolicy;  // in method/promise/deferring.h

struct Selection {
  std::vector<Gate> gates;          // one for each metric, and the notebooks' variants
  std::vector<Index> pair_ranking;  // for the best fixed pair
  std::shared_ptr<const RecipePolicy> own_policy;  // or null
  // Under --max-error it answers, and follows the policy that would otherwise. Or else null.
  std::shared_ptr<const DeferringPolicy> deferring;

  const Gate& gate(const std::string& metric) const;  // an Error if there is none

  // The decisions of all of these, and of the baselines, on the test samples.
  Evaluation evaluate(Outputs outputs, const Split& split, const Settings& settings) const;
};

}  // namespace mvtta
