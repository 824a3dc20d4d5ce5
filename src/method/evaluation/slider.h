// The headline policy on the test samples at many thresholds: the stops of the report's slider.
#pragma once

#include "method/evaluation/results.h"

namespace mvtta {

struct Stop {
  std::optional<double> threshold;  // the same in every fold, or empty where each has its own
  double accuracy = 0;
  double mean_views = 0;
  Index fixed = 0;   // samples that the default view gets wrong, and the policy right
  Index broken = 0;  // and the other way round
};

struct Slider {
  std::vector<Stop> stops;  // from the most views to the fewest, so by rising threshold
  Index chosen = 0;         // the stop that gives the reported result
};

// The chosen stop, and about 100 others. Where the samples are few, that is every result that any
// threshold can give. A policy that has no threshold has the chosen stop alone.
Slider slider_of(const Results& results);

// The fewest digits, from six up, with which the reported threshold can be typed to give the same
// result. It may equal the uncertainty of many samples, which all take a view if it is rounded
// down.
int digits_to_type_threshold(const Results& results);

}  // namespace mvtta
