// One test sample's way through a policy, with every number that a reader needs to follow it.
#pragma once

#include "method/evaluation/trajectory.h"

namespace mvtta {

struct Walkthrough {
  struct Candidate {
    Index view;
    double merit;
  };

  // One view that was taken, and what the policy made of it.
  struct Look {
    Index view;
    std::vector<double> alone;  // the probability of each of `classes`, from this view alone
    std::vector<double> fused;  // and from all the views so far
    double urge;
    std::vector<Candidate> candidates;  // the views that are left, by falling merit
  };

  Index sample = 0;
  Outcome outcome = Outcome::kNoExtraView;
  Index first_answer = 0;
  Index answer = 0;
  std::vector<Index> classes;  // the true one, both answers, and their nearest rivals
  std::vector<Look> looks;

  double threshold = 0;
  double least_urge = 0;  // of any test sample, to give the threshold a scale
  double greatest_urge = 0;
};

// The sample is the middle one of those that have the earliest outcome in the fewest views.
Walkthrough walk_through(const ThresholdRule& rule, double threshold, const Outputs& outputs,
                         const std::vector<Trajectory>& trajectories);

}  // namespace mvtta
