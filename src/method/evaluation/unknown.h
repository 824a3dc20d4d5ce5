// How well a model tells samples of classes that it lacks from samples of its own classes.
#pragma once

#include "method/evaluation/results.h"

namespace mvtta {

// Test samples, with a score for each that is higher where the sample is stranger.
struct Scored {
  const SampleSet& set;
  const Subset& samples;
  std::vector<double> scores;  // one for each of `samples`
};

// The shares of samples that lie above one threshold.
struct RocPoint {
  double known = 0;
  double unknown = 0;
};

// How well one score parts the two kinds.
struct Separation {
  std::string name;  // "novelty", or a metric's

  // The chance that an unknown sample scores higher than a known one. A tie counts half.
  double auroc = 0;
  Interval auroc_interval;

  // The share of unknown samples above the lowest threshold that at most `rate` of the known TEST
  // samples exceed. That compares scores on equal terms, but is no figure of a fitted model.
  double caught_at_rate = 0;
  std::vector<RocPoint> roc;
};

Separation separation(const std::string& name, const Scored& known, const Scored& unknown,
                      double rate);

// The share of some samples that were called unknown, with its 95% interval.
struct CalledUnknown {
  Index samples = 0;
  double share = 0;
  Interval interval;
};

// `novelty` is by the samples' positions in the set, and must not be empty.
CalledUnknown called_unknown(const SampleSet& set, const std::map<Index, Novelty>& novelty);

struct UnknownResult {
  SampleSet set;                     // its classes are those that the model lacks
  Index groups = 0;                  // of the samples that were tested
  Decisions decisions;               // on those; an answer is one of the model's classes
  std::map<Index, Novelty> novelty;  // as in Evaluation; empty if the model cannot tell
  std::vector<Separation> separations;
};

}  // namespace mvtta
