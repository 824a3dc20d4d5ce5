// How well each class is found, and how far an answer that names it can be trusted.
#pragma once

#include "method/evaluation/results.h"

namespace mvtta {

// How many of some samples were answered rightly.
struct RightShare {
  Index right = 0;
  Index samples = 0;
  Index groups = 0;   // that those samples come from
  Interval interval;  // of the share; meaningless without samples

  double share() const { return 1.0 * right / samples; }
};

struct ClassResult {
  RightShare recall;     // among the samples that have the class as their label
  RightShare precision;  // among those that got it as their answer
};

// One for each class of the set, from one decision for each test sample.
std::vector<ClassResult> per_class(const SampleSet& set, const Decisions& decisions);

}  // namespace mvtta
