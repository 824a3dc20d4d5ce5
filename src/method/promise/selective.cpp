#include "method/promise/selective.h"

#include <algorithm>

#include "method/evaluation/intervals.h"

namespace mvtta {

Index SelectiveResult::certified_count() const {
  return std::ranges::count_if(certificates,
                               [](const Certificate& one) { return one.threshold.has_value(); });
}

SelectiveResult test_promise(const DeferringPolicy& policy, const Outputs& outputs,
                             const Subset& test) {
  constexpr Index kCurveSteps = 50;
  SelectiveResult result = {policy.promise, {policy.certificate}, replay(policy, outputs, test)};
  const Rules rules(policy.followed(), outputs, test);
  for (const double threshold : rules.thresholds(kCurveSteps))
    result.curve.push_back(total(rules.by_group(threshold)));
  return result;
}

std::shared_ptr<SelectiveResult> join_selective(const std::vector<Evaluation>& folds) {
  if (!folds.front().selective) return nullptr;
  auto all = std::make_shared<SelectiveResult>(*folds.front().selective);
  for (const Evaluation& fold : std::span(folds).subspan(1)) {
    append(all->certificates, fold.selective->certificates);
    append(all->decisions, fold.selective->decisions);
    for (Index i = 0; i < std::ssize(all->curve); ++i) all->curve[i] += fold.selective->curve[i];
  }
  std::ranges::sort(all->decisions, {}, &Decision::sample);
  return all;
}

const Decisions& final_decisions(const Evaluation& evaluation, const std::string& headline) {
  return evaluation.selective ? evaluation.selective->decisions
                              : evaluation.policy(headline).decisions;
}

std::string decision_word(const Evaluation& evaluation, const Decision& decision) {
  const auto novelty = evaluation.novelty.find(decision.sample);
  if (novelty != evaluation.novelty.end() && novelty->second.unknown) return "unknown";
  return decision.deferred ? "defer" : "answer";
}

void count_answers(const SampleSet& set, Evaluation& evaluation) {
  if (!evaluation.selective) return;
  const Decisions& decisions = evaluation.selective->decisions;
  SelectiveFigures figures = {.tally = {.samples = 1.0 * decisions.size()},
                              .mean_views = score(set, decisions).mean_views};
  Subset answered;
  std::vector<double> wrong(set.samples.size());
  for (const Decision& decision : decisions) {
    const std::string word = decision_word(evaluation, decision);
    figures.deferred += word == "defer";
    figures.unknown += word == "unknown";
    if (word != "answer") continue;
    answered.push_back(decision.sample);
    wrong[decision.sample] = !is_right(set, decision);
    figures.tally += {0, 1, wrong[decision.sample]};
  }
  if (!answered.empty())
    figures.error_interval = accuracy_interval(group_totals(set, answered, wrong));
  evaluation.selective->figures = figures;
}

}  // namespace mvtta
