// What a policy would do with a sample at every threshold.
//
// The paper's gate and the adaptive policy both look again while some number is above a threshold:
// the uncertainty above tau, or the next view's worth above its price. That number is called the
// urge here. The threshold decides only where a policy stops, and never which view comes next.
#pragma once

#include <limits>
#include <memory>

#include "method/evaluation/replay.h"
#include "method/stage2.h"

namespace mvtta {

// The urge where no view is left to take. No threshold is below it.
constexpr double kNoUrge = -std::numeric_limits<double>::infinity();

// A policy, apart from its threshold.
struct ThresholdRule {
  std::shared_ptr<const Policy> eager;  // with a threshold so low that it takes all it ever would
  std::function<double(const Seen&)> urge;               // or kNoUrge
  std::function<double(const Seen&, Index view)> merit;  // the view of greatest merit comes next
};

// Its urge is the default view's uncertainty, and a view's merit is its votes in Stage 1.
ThresholdRule rule_of(Gate gate);

// What the extra views did to a sample. The earlier an outcome, the more it shows of the method.
enum class Outcome { kFixed, kUnchanged, kBroken, kNoExtraView };

inline Outcome outcome_of(bool right_before, bool right_after, Index views) {
  if (views == 1) return Outcome::kNoExtraView;
  if (right_before == right_after) return Outcome::kUnchanged;
  return right_after ? Outcome::kFixed : Outcome::kBroken;
}

// The order in which a policy takes one sample's views, with its answer after each one.
struct Trajectory {
  struct Step {
    Index view;
    Index answer;  // these three are as in a Decision
    double probability;
    double label_probability;
    double urge;  // to take the next step
  };

  Index sample = 0;
  Index label = 0;
  std::vector<Step> steps;

  Index views_at(double threshold) const {
    Index views = 1;
    while (steps[views - 1].urge > threshold) ++views;
    return views;
  }
  bool is_right_after(Index views) const { return steps[views - 1].answer == label; }
  Outcome outcome_after(Index views) const {
    return outcome_of(is_right_after(1), is_right_after(views), views);
  }
  Decision decision_at(double threshold) const;
};

std::vector<Trajectory> trace(const ThresholdRule& rule, const Outputs& outputs,
                              const Subset& samples);

}  // namespace mvtta
