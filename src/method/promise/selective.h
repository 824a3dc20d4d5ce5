// How a DeferringPolicy fared on test samples: what it answered, and how often wrongly.
#pragma once

#include "method/evaluation/results.h"
#include "method/promise/deferring.h"
#include "method/promise/rules.h"

namespace mvtta {

// Every test sample is answered, deferred or called unknown.
struct SelectiveFigures {
  Tally tally;
  Index deferred = 0;
  Index unknown = 0;
  Interval error_interval;
  double mean_views = 0;
};

struct SelectiveResult {
  Promise promise;
  std::vector<Certificate> certificates;  // one, or one for each fold
  Decisions decisions;                    // in the order of the samples
  Tallies curve;                          // of all test samples, at falling thresholds
  SelectiveFigures figures;               // from count_answers

  Index certified_count() const;
  bool certified() const { return certified_count() == std::ssize(certificates); }
};

SelectiveResult test_promise(const DeferringPolicy& policy, const Outputs& outputs,
                             const Subset& test);

// The folds' results as one, or null if they have none. Curves are summed point by point.
std::shared_ptr<SelectiveResult> join_selective(const std::vector<Evaluation>& folds);

// What `predict` would do with each test sample: as the `headline` policy does, unless a promise
// makes it take more views or defer.
const Decisions& final_decisions(const Evaluation& evaluation, const std::string& headline);

// What `predict` would say of a test sample: "answer", "defer" or "unknown".
std::string decision_word(const Evaluation& evaluation, const Decision& decision);

// Fills in the figures of its SelectiveResult, if it has one. Its novelties must be there already.
void count_answers(const SampleSet& set, Evaluation& evaluation);

}  // namespace mvtta
