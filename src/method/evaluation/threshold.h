// What an evaluation keeps of the headline policy's threshold, so that a report can teach with it.
#pragma once

#include <optional>

#include "method/evaluation/walkthrough.h"

namespace mvtta {

// Where a threshold came from.
enum class ThresholdSource {
  kValidation,  // the most accurate on validation samples
  kGoal,        // it meets a budget or a target accuracy, out of fold
  kDefault,     // a constant
  kHand,        // --tau
};

// For a policy that has no threshold, all of it is empty.
struct ThresholdResult {
  std::optional<double> value;  // also empty for folds that are pooled, unless they agree
  ThresholdSource source = ThresholdSource::kValidation;
  std::vector<Trajectory> trajectories;  // of the test samples, in the order of their decisions
  std::optional<Walkthrough> walkthrough;

  bool set_by_hand() const { return source == ThresholdSource::kHand; }

  // Takes the trajectories of one more fold, and its walkthrough if that shows more.
  void pool(ThresholdResult& fold);
};

ThresholdResult test_threshold(const ThresholdRule& rule, double value, ThresholdSource source,
                               const Outputs& outputs, const Subset& test);

}  // namespace mvtta
