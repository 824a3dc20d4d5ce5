#include "method/evaluation/results.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/error.h"
#include "method/evaluation/statistics.h"
#include "method/metrics.h"
#include "method/promise/selective.h"

namespace mvtta {
namespace {

// Votes are counts, so they are summed. All else is weighted by the fold's `share` of test samples.
void add_gate(GateResult& sum, const GateResult& gate, double share) {
  sum.metric = gate.metric;
  sum.tau += share * gate.tau;
  sum.lowest_tau_accuracy += share * gate.lowest_tau_accuracy;
  sum.best_test_accuracy += share * gate.best_test_accuracy;
  sum.votes.resize(gate.votes.size(), std::vector<Index>(gate.votes.front().size()));
  for (Index c = 0; c < std::ssize(gate.votes); ++c) {
    for (Index n = 0; n < std::ssize(gate.votes[c]); ++n) sum.votes[c][n] += gate.votes[c][n];
  }
}

// Adds `share` of the given fields of each item to the sum at the same position.
template <class T, class... Fields>
void add_each(std::vector<T>& sums, const std::vector<T>& items, double share, Fields... fields) {
  sums.resize(items.size());
  for (Index i = 0; i < std::ssize(items); ++i)
    ((sums[i].*fields += share * items[i].*fields), ...);
}

void add_fold(Evaluation& all, const Evaluation& fold, double share) {
  all.gates.resize(fold.gates.size());
  for (Index i = 0; i < std::ssize(fold.gates); ++i) {
    add_gate(all.gates[i], fold.gates[i], share);
    add_each(all.gates[i].test_sweep, fold.gates[i].test_sweep, share, &SweepPoint::tau,
             &SweepPoint::accuracy, &SweepPoint::mean_views, &SweepPoint::random_accuracy);
  }
  std::vector<Epoch> training = fold.training;
  training.resize(all.training.size());
  add_each(all.training, training, share, &Epoch::loss, &Epoch::validation_accuracy);
  all.mean_cost += share * fold.mean_cost;
  if (all.target_reachable.value_or(true)) all.target_reachable = fold.target_reachable;
  add_each(all.curve, fold.curve, share, &CurvePoint::accuracy, &CurvePoint::mean_views,
           &CurvePoint::mean_cost);
}

// Every fold tests other samples, so those are summed. The other two are the folds' means.
SplitSizes pool(const std::vector<Evaluation>& folds, SplitSizes Evaluation::*sizes) {
  SplitSizes sum;
  for (const Evaluation& fold : folds) {
    sum.train += (fold.*sizes).train;
    sum.validation += (fold.*sizes).validation;
    sum.test += (fold.*sizes).test;
  }
  return {sum.train / std::ssize(folds), sum.validation / std::ssize(folds), sum.test};
}

Evaluation pool(const std::vector<Evaluation>& folds) {
  Evaluation all = {pool(folds, &Evaluation::samples), pool(folds, &Evaluation::groups)};
  all.training.resize(folds.front().training.size());
  for (const Evaluation& fold : folds) {
    all.training.resize(std::min(all.training.size(), fold.training.size()));  // they stop early
  }
  for (Index i = 0; i < std::ssize(folds); ++i) {
    add_fold(all, folds[i], 1.0 * folds[i].samples.test / all.samples.test);
    for (const auto& note : folds[i].notes) all.notes.push_back(concat("fold ", i + 1, ": ", note));
  }
  return all;
}

// The decisions are moved, and not copied, since on large data they take much of the memory.
std::vector<PolicyResult> join_decisions(std::vector<Evaluation>& folds) {
  std::vector<PolicyResult> policies(folds.front().policies.size());
  for (Index i = 0; i < std::ssize(policies); ++i) {
    policies[i].name = folds.front().policies[i].name;
    Decisions& all = policies[i].decisions;
    for (Evaluation& fold : folds) {
      Decisions some = std::exchange(fold.policies[i].decisions, {});
      all.insert(all.end(), std::move_iterator(some.begin()), std::move_iterator(some.end()));
    }
    std::ranges::stable_sort(all, {}, &Decision::sample);
  }
  return policies;
}

// Those that have samples, but none among the test samples, in rising order.
std::vector<Index> classes_never_tested(const SampleSet& set, const Evaluation& evaluation) {
  std::set<Index> classes;
  for (const Sample& sample : set.samples) classes.insert(sample.label);
  for (const Decision& decision : evaluation.policies.front().decisions) {
    classes.erase(set.samples[decision.sample].label);
  }
  return {classes.begin(), classes.end()};
}

}  // namespace

Evaluation new_evaluation(const SampleSet& set, const Split& split) {
  return {
      .samples = {std::ssize(split.train), std::ssize(split.validation), std::ssize(split.test)},
      .groups = {count_groups(set, split.train), count_groups(set, split.validation),
                 count_groups(set, split.test)}};
}

void Evaluation::add_sweep(const Gate& gate, const Sweep& test_sweep) {
  gates.push_back({gate.metric, gate.votes, gate.tau, test_sweep, test_sweep.front().accuracy,
                   most_accurate(test_sweep).accuracy});
}

const PolicyResult& Evaluation::policy(const std::string& name) const {
  const auto found = std::ranges::find(policies, name, &PolicyResult::name);
  if (found == policies.end()) fail("no policy is called ", name);
  return *found;
}

void Results::set_evaluations(std::vector<Evaluation> evaluations) {
  if (evaluations.size() == 1) {
    overall = std::move(evaluations.front());
  } else {
    folds = std::move(evaluations);
    for (Evaluation& fold : folds) {
      summarise(set, fold.policies);
      count_answers(set, fold);
    }
    overall = pool(folds);
    overall.policies = join_decisions(folds);
    overall.selective = join_selective(folds);
    for (Evaluation& fold : folds) overall.threshold.pool(fold.threshold);
    for (Evaluation& fold : folds) overall.novelty.merge(fold.novelty);
  }
  std::vector<Index> never_tested = classes_never_tested(set, overall);
  for (Index i = 0; i < remarks.lost_classes; ++i) never_tested.push_back(set.class_count() + i);
  summarise(set, overall.policies, never_tested);
  count_answers(set, overall);
}

std::vector<std::string> Results::notes() const {
  std::vector<std::string> all = remarks.notes;
  append(all, overall.notes);
  return all;
}

std::vector<std::string> paper_metrics_in(const Evaluation& evaluation) {
  std::vector<std::string> metrics;
  for (const GateResult& gate : evaluation.gates) {
    if (is_paper_metric(gate.metric)) metrics.push_back(gate.metric);
  }
  return metrics;
}

double paper_protocol_accuracy(const Evaluation& evaluation) {
  double sum = 0;
  for (const GateResult& gate : evaluation.gates)
    sum += is_paper_metric(gate.metric) ? gate.best_test_accuracy : 0;
  const Index count = std::ssize(paper_metrics_in(evaluation));
  return count == 0 ? NAN : sum / count;
}

Confusion confusion(const SampleSet& set, const Decisions& decisions) {
  Confusion counts;
  for (const Decision& decision : decisions) {
    counts[{set.samples[decision.sample].label, decision.answer}] += decision.weight;
  }
  return counts;
}

}  // namespace mvtta
