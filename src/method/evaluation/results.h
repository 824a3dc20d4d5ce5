// Everything that an evaluation finds: what the tables, the JSON and the report are made from.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "method/evaluation/sweep.h"
#include "method/evaluation/threshold.h"
#include "method/split.h"

namespace mvtta {

// A 95% confidence interval.
struct Interval {
  double low = 0;
  double high = 0;
};

// One way of choosing views, on test samples.
struct PolicyResult {
  std::string name;  // a baseline's, such as "single_view", or else the policy's own
  double accuracy = 0;
  double mean_views = 0;
  Interval accuracy_interval;
  double gain = 0;  // over single view
  Interval gain_interval;
  double macro_precision = 0;
  double macro_recall = 0;
  double macro_f1 = 0;
  // In the order of the samples, so those of "single_view" are the "before" to any other's "after".
  // Only "random_view" has several for a sample, with weights that sum to 1.
  Decisions decisions;
};

// Both stages under one metric.
struct GateResult {
  std::string metric;
  Votes votes;
  double tau = 0;    // chosen on validation samples
  Sweep test_sweep;  // the paper's Fig. 4
  // The paper's Table 2. The second chooses tau on the test labels.
  double lowest_tau_accuracy = 0;
  double best_test_accuracy = 0;
};

// A policy that can trade views against accuracy, at one setting.
struct CurvePoint {
  double accuracy = 0;
  double mean_views = 0;
  double mean_cost = 0;  // equal to mean_views unless --view-cost is given
};

// One step of a training curve. Each recipe says what it measures there.
struct Epoch {
  double loss = 0;
  double validation_accuracy = 0;
};

// A number for each part of a split.
struct SplitSizes {
  Index train = 0;
  Index validation = 0;
  Index test = 0;
};

// What the figures do not cover, and whatever else their reader must know of the data.
struct Remarks {
  std::vector<std::string> notes;                            // all of it, in sentences
  std::map<std::string, std::vector<std::string>> left_out;  // names, under the reason
  std::vector<std::string> untested_classes;
  Index lost_classes = 0;  // how many of those are not even among the set's classes
};

// How strange one sample looks in the views that were taken.
struct Novelty {
  double value = 0;      // higher is stranger
  bool unknown = false;  // whether that is above the threshold of --unknown-rate
};

struct UnknownResult;    // in unknown.h
struct SelectiveResult;  // in method/promise/selective.h

// The findings on one split, or on all folds together.
struct Evaluation {
  SplitSizes samples;
  SplitSizes groups;
  std::vector<PolicyResult> policies;  // "single_view" first
  std::vector<GateResult> gates;       // one for each metric
  std::vector<Epoch> training;         // empty under `score`
  std::vector<std::string> notes;      // such as a target that could not be reached

  // Of each test sample, by its position, under the policy that answers. Empty without features.
  std::map<Index, Novelty> novelty;

  // What was answered and what was deferred. Null without --max-error.
  std::shared_ptr<SelectiveResult> selective;

  ThresholdResult threshold;  // of the headline policy

  // Only where the recipe's own policy has them.
  std::vector<CurvePoint> curve;  // by rising views
  double mean_cost = 0;
  std::optional<bool> target_reachable;  // out of fold, in every fold; empty without a target

  // `summarise` later turns the decisions into the accuracy and the other figures.
  void add(const std::string& name, Decisions decisions) {
    policies.push_back({.name = name, .decisions = std::move(decisions)});
  }
  void add_sweep(const Gate& gate, const Sweep& test_sweep);

  const PolicyResult& policy(const std::string& name) const;
};

// With the split's sizes, and nothing else yet.
Evaluation new_evaluation(const SampleSet& set, const Split& split);

struct Results {
  SampleSet set;
  std::string data;      // the path, as it was typed
  std::string backbone;  // empty under `score`
  std::string recipe;
  std::string headline;  // the policy that `predict` follows: a metric's gate, or the recipe's own
  std::uint64_t seed = 0;
  Names options;  // those that shaped the model and are not at their defaults: "--budget 1.5"
  bool test_samples_unseen = true;  // false where we cannot know what the model was trained on
  Remarks remarks;
  // Under --folds: decisions are joined, votes and test samples summed, and all else is the folds'
  // mean, weighted by their test samples (sweeps and curves point by point).
  Evaluation overall;
  std::vector<Evaluation> folds;  // empty without --folds; their decisions are in `overall`

  // Under --seeds: the `overall` of the run with each seed from `seed` on, without its decisions.
  std::vector<Evaluation> seeds;

  double unknown_rate = 0;  // that the model was given

  // Null unless some test samples are of classes that the model lacks. No other figure counts them.
  std::shared_ptr<const UnknownResult> unknown;

  // Sets `overall` and `folds` from the evaluation of one split or of each fold, and fills in their
  // figures.
  void set_evaluations(std::vector<Evaluation> evaluations);

  // Whether the answers come through the paper's gate, so that its stages and tables apply.
  bool follows_paper() const {
    return std::ranges::count(overall.gates, headline, &GateResult::metric) > 0;
  }

  // Those on the data, and then those on the evaluation.
  std::vector<std::string> notes() const;
};

// Those of the paper's six metrics that were run.
std::vector<std::string> paper_metrics_in(const Evaluation& evaluation);

// The mean of their `best_test_accuracy`, or NaN if there are none. With all six, this is the
// "Int. TTA" of the paper's Table 1.
double paper_protocol_accuracy(const Evaluation& evaluation);

// The number of samples for each pair of true class and answer that occurs.
using Confusion = std::map<std::pair<Index, Index>, double>;
Confusion confusion(const SampleSet& set, const Decisions& decisions);

}  // namespace mvtta
