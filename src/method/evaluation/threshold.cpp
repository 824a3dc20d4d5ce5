#include "method/evaluation/threshold.h"

#include <algorithm>
#include <utility>

namespace mvtta {

void ThresholdResult::pool(ThresholdResult& fold) {
  if (!fold.walkthrough) return;
  const bool first = trajectories.empty();
  value = first || value == fold.value ? fold.value : std::nullopt;
  source = fold.source;
  const auto rank = [](const Walkthrough& walk) {
    return std::pair(walk.outcome, walk.looks.size());
  };
  if (!walkthrough || rank(*fold.walkthrough) < rank(*walkthrough)) walkthrough = fold.walkthrough;
  for (Trajectory& trajectory : std::exchange(fold.trajectories, {}))
    trajectories.push_back(std::move(trajectory));
  std::ranges::sort(trajectories, {}, &Trajectory::sample);
}

ThresholdResult test_threshold(const ThresholdRule& rule, double value, ThresholdSource source,
                               const Outputs& outputs, const Subset& test) {
  ThresholdResult result = {value, source, trace(rule, outputs, test)};
  result.walkthrough = walk_through(rule, value, outputs, result.trajectories);
  return result;
}

}  // namespace mvtta
