#include "method/evaluation/trajectory.h"

#include "core/threads.h"

namespace mvtta {

ThresholdRule rule_of(Gate gate) {
  gate.tau = kNoUrge;
  const auto eager = std::make_shared<const Gate>(std::move(gate));
  return {eager,
          [eager](const Seen& seen) {
            return eager->next_view(seen) == kNone ? kNoUrge : seen.uncertainty;
          },
          [eager](const Seen& seen, Index view) -> double {
            return eager->votes[argmax(seen.logits.front())][view - 1];
          }};
}

Decision Trajectory::decision_at(double threshold) const {
  std::vector<Index> views(views_at(threshold));
  for (Index i = 0; i < std::ssize(views); ++i) views[i] = steps[i].view;
  const Step& last = steps[views.size() - 1];
  return {sample, views, last.answer, last.probability, last.label_probability};
}

std::vector<Trajectory> trace(const ThresholdRule& rule, const Outputs& outputs,
                              const Subset& samples) {
  std::vector<Trajectory> trajectories(samples.size());
  parallel_for(std::ssize(samples), [&](Index i) {
    trajectories[i] = {samples[i], outputs.set.samples[samples[i]].label};
    replay(*rule.eager, outputs, samples[i], [&](const Seen& seen) {
      const Decision now = decide(*rule.eager, seen, outputs.set, samples[i]);
      trajectories[i].steps.push_back(
          {seen.views.back(), now.answer, now.probability, now.label_probability, rule.urge(seen)});
    });
  });
  return trajectories;
}

}  // namespace mvtta
