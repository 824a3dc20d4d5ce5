// Confidence intervals for an accuracy or a gain, where the samples of one group are not
// independent. docs/intervals.md gives the method, its assumptions and its measured coverage.
#pragma once

#include "method/evaluation/results.h"

namespace mvtta {

// The values of one group's samples, added up.
struct GroupTotal {
  double sum = 0;
  double size = 0;  // the number of samples

  void add(double value) { *this = {sum + value, size + 1}; }
};

using GroupTotals = std::vector<GroupTotal>;

// The totals of values[sample], for each group that has one of `samples`.
GroupTotals group_totals(const SampleSet& set, const Subset& samples,
                         const std::vector<double>& values);

// The 95% interval of the mean over samples. Each value is the chance of being right, from 0 to 1.
Interval accuracy_interval(const GroupTotals& groups);

// The same, where a group that the test missed may be wrong in so many samples, though all of these
// groups are smaller.
Interval accuracy_interval_allowing(const GroupTotals& groups, double unseen_errors);

// The same where each value is the difference of two such chances, from -1 to 1.
Interval gain_interval(const GroupTotals& groups);

// The accuracy is at least this, with 95% confidence.
double accuracy_lower_bound(const GroupTotals& groups);

}  // namespace mvtta
