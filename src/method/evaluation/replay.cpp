#include "method/evaluation/replay.h"

#include "core/threads.h"

namespace mvtta {

Decision decide(const Policy& policy, const Seen& seen, const SampleSet& set, Index sample) {
  const Probabilities belief = policy.belief(seen);
  const Index answer = argmax(belief);
  return {sample, seen.views, answer, belief[answer], belief[set.samples[sample].label]};
}

Decision replay(const Policy& policy, const Outputs& outputs, Index sample,
                const std::function<void(const Seen&)>& after_each_view) {
  const std::vector<Index>& images = outputs.set.samples[sample].images;
  Seen seen = {.available = outputs.set.samples[sample].extra_views()};
  if (!policy.metric.empty()) {
    seen.uncertainty = outputs.uncertainties.at(policy.metric)[images[kDefaultView]];
  }
  const auto stored_logits = [&](Index view) { return outputs.logits[images[view]]; };
  follow(policy, stored_logits, seen, after_each_view);
  Decision decision = decide(policy, seen, outputs.set, sample);
  decision.deferred = policy.defers(seen);
  return decision;
}

Decisions replay(const Policy& policy, const Outputs& outputs, const Subset& samples) {
  Decisions decisions(samples.size());
  parallel_for(std::ssize(samples),
               [&](Index i) { decisions[i] = replay(policy, outputs, samples[i]); });
  return decisions;
}

Score score(const SampleSet& set, const Decisions& decisions) {
  double samples = 0;
  double right = 0;
  double views = 0;
  for (const Decision& decision : decisions) {
    samples += decision.weight;
    right += decision.weight * is_right(set, decision);
    views += decision.weight * decision.views.size();
  }
  return {right / samples, views / samples};
}

}  // namespace mvtta
