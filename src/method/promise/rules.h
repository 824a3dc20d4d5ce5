// What a DeferringPolicy would do with some labelled samples, at any threshold.
#pragma once

#include "method/evaluation/replay.h"

namespace mvtta {

// Numbers of samples, in one group or in many.
struct Tally {
  double samples = 0;
  double answered = 0;
  double wrong = 0;  // among those answered
  double doubt = 0;  // how many of those the probabilities themselves expect to be wrong

  Tally& operator+=(const Tally& more);
  double answered_share() const { return answered / samples; }
  double error() const { return wrong / answered; }  // NaN if nothing was answered
};

using Tallies = std::vector<Tally>;

Tally total(const Tallies& tallies);

// The views come in the same order at every threshold, which only decides where a sample stops. So
// each sample is followed once, through all its views.
class Rules {
 public:
  Rules(const Policy& policy, const Outputs& outputs, const Subset& samples);

  // `steps` + 1 falling thresholds. Each answers about as many more samples as the one before it
  // did, and the last is 0. No label is read.
  std::vector<double> thresholds(Index steps) const;

  // One for each group that has samples here. A sample that is not answered is deferred.
  Tallies by_group(double threshold) const;

 private:
  // A point at which the policy is content to answer.
  struct Stop {
    double probability;
    bool right;
  };

  struct Followed {
    Index group;
    std::vector<Stop> stops;
  };

  Index group_count_;
  std::vector<Followed> samples_;
};

}  // namespace mvtta
