#include "method/promise/rules.h"

#include <algorithm>

#include "core/threads.h"

namespace mvtta {
namespace {

// Takes every view, in the order that another policy likes them.
struct NeverContent : Policy {
  explicit NeverContent(const Policy& followed) : policy(followed) { metric = followed.metric; }
  Index next_view(const Seen& seen) const override { return policy.best_view(seen); }

  const Policy& policy;
};

}  // namespace

Tally& Tally::operator+=(const Tally& more) {
  return *this = {samples + more.samples, answered + more.answered, wrong + more.wrong,
                  doubt + more.doubt};
}

Tally total(const Tallies& tallies) {
  Tally sum;
  for (const Tally& tally : tallies) sum += tally;
  return sum;
}

Rules::Rules(const Policy& policy, const Outputs& outputs, const Subset& samples)
    : group_count_(std::ssize(outputs.set.groups)), samples_(samples.size()) {
  const NeverContent every_view(policy);
  parallel_for(std::ssize(samples), [&](Index i) {
    samples_[i].group = outputs.set.samples[samples[i]].group;
    replay(every_view, outputs, samples[i], [&](const Seen& seen) {
      if (policy.next_view(seen) != kNone) return;
      const Decision decision = decide(policy, seen, outputs.set, samples[i]);
      samples_[i].stops.push_back({decision.probability, is_right(outputs.set, decision)});
    });
  });
}

std::vector<double> Rules::thresholds(Index steps) const {
  // A sample is answered at any threshold up to the highest probability that it reaches.
  std::vector<double> peaks;
  peaks.reserve(samples_.size());
  for (const Followed& sample : samples_)
    peaks.push_back(std::ranges::max(sample.stops, {}, &Stop::probability).probability);
  std::ranges::sort(peaks, std::greater());
  std::vector<double> falling(steps + 1);
  for (Index i = 0; i < steps; ++i) falling[i] = peaks[((i + 1) * std::ssize(peaks) - 1) / steps];
  return falling;
}

Tallies Rules::by_group(double threshold) const {
  const auto is_sure = [&](const Stop& stop) { return stop.probability >= threshold; };
  Tallies groups(group_count_);
  for (const Followed& sample : samples_) {
    const auto stop = std::ranges::find_if(sample.stops, is_sure);
    groups[sample.group] += stop == sample.stops.end()
                                ? Tally{1}
                                : Tally{1, 1, stop->right ? 0.0 : 1.0, 1 - stop->probability};
  }
  std::erase_if(groups, [](const Tally& group) { return group.samples == 0; });
  return groups;
}

}  // namespace mvtta
