// Compares two results on the same test samples. Each sample is compared with itself, which cancels
// how hard it is, so the intervals are far narrower than two accuracies' own would suggest.
#pragma once

#include "method/evaluation/results.h"

namespace mvtta {

// One result's answer for one sample.
struct GivenAnswer {
  std::string prediction;
  bool right = false;
  Index views = 0;  // how many were taken
};

struct PairedSample {
  std::string name;
  std::string label;
  Index group = 0;  // a number below that of the samples
  GivenAnswer first;
  GivenAnswer second;
};

// The mean of a figure in each result.
struct PairedMeans {
  double first = 0;
  double second = 0;
  double difference = 0;  // the second minus the first
  Interval interval;      // of the difference
};

struct PairedDifference {
  Index samples = 0;
  Index groups = 0;
  PairedMeans accuracy;
  PairedMeans views;
  Index fixed = 0;        // samples that only the second has right
  Index broken = 0;       // and that only the first has right
  Index other_views = 0;  // samples for which they took different numbers of views
};

// `most_views` is the most that either result could take for a sample.
PairedDifference paired_difference(const std::vector<PairedSample>& samples, Index most_views);

// All that `compare` finds in two results.
struct ResultsComparison {
  std::string first;  // the paths, as they were typed
  std::string second;
  PairedDifference difference;
  std::vector<PairedSample>
      changed;  // those whose predictions differ: fixed, broken, then the rest
  Names notes;
};

}  // namespace mvtta
