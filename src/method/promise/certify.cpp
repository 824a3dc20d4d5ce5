// Learn then Test (Angelopoulos et al., arXiv:2110.01052). Thresholds are tested from strict to
// lenient, in an order that reads no label. One that passes hands its level, the chance of a
// mistake that it was allowed, on to the next. One that fails uses it up. So however many are
// tested, the chance that any passes wrongly is at most the sum of the levels that were given out.
#include "method/promise/certify.h"

#include <algorithm>

#include "method/promise/error_test.h"
#include "method/split.h"

namespace mvtta {
namespace {

constexpr Index kThresholds = 100;  // so that each answers 1% more of the samples

// A chain of tests starts at the thresholds that answer these percentages of the samples: at one of
// the lenient ones, and at each of the strict ones. One start alone would be fragile, since a
// strict one can fail by a single error, and a lenient one fails where only the surest answers are
// good.
const std::vector<Index> kLenientStarts = {90, 80, 70, 60, 50};
const std::vector<Index> kStrictStarts = {40, 20, 10, 5, 2};

// A fifth of 1 - confidence is kept in reserve, since the same samples have also set the policy's
// own tau or calibration, which flatters it a little.
double whole_level(const Promise& promise) { return 0.8 * (1 - promise.confidence); }

// Whether so many answers would pass if none were wrong. That reads no label.
bool could_pass(Tallies groups, const Promise& promise, double level) {
  for (Tally& group : groups) group.wrong = 0;
  return chance_of_luck(groups, promise) <= level;
}

// The one that is likeliest to pass, if the probabilities are to be believed. That reads no label.
double lenient_start(const Rules& rules, const std::vector<double>& thresholds,
                     const Promise& promise) {
  double best = thresholds[kLenientStarts.front() - 1];
  double least_chance = 1;
  for (const Index percent : kLenientStarts) {
    Tallies groups = rules.by_group(thresholds[percent - 1]);
    if (!could_pass(groups, promise, whole_level(promise))) break;
    for (Tally& group : groups) group.wrong = group.doubt;
    const double chance = chance_of_luck(groups, promise);
    if (chance < least_chance) best = thresholds[percent - 1];
    least_chance = std::min(least_chance, chance);
  }
  return best;
}

// The thresholds at which a chain may start, each once, from lenient to strict.
std::vector<double> all_starts(const Rules& rules, const Promise& promise) {
  const std::vector<double> thresholds = rules.thresholds(kThresholds);
  std::vector<double> starts = {lenient_start(rules, thresholds, promise)};
  for (const Index percent : kStrictStarts) {
    if (thresholds[percent - 1] > starts.back()) starts.push_back(thresholds[percent - 1]);
  }
  return starts;
}

std::optional<double> lowest_passing_threshold(const Rules& rules, const Promise& promise) {
  // The starts share the level equally. Those that answer too few to pass on their share give way.
  std::vector<double> starts = all_starts(rules, promise);
  const auto share = [&] { return whole_level(promise) / starts.size(); };
  while (starts.size() > 1 && !could_pass(rules.by_group(starts.back()), promise, share()))
    starts.pop_back();

  std::vector<double> thresholds = rules.thresholds(kThresholds);
  thresholds.erase(std::unique(thresholds.begin(), thresholds.end()), thresholds.end());
  std::optional<double> lowest;
  double level = 0;
  for (const double threshold : thresholds) {
    if (std::ranges::count(starts, threshold) > 0) level += share();
    if (level == 0) continue;
    const Tallies groups = rules.by_group(threshold);
    if (!could_pass(groups, promise, level)) continue;  // not tested, so the level is kept
    if (chance_of_luck(groups, promise) <= level) {
      lowest = threshold;
    } else {
      level = 0;
    }
  }
  return lowest;
}

// At the most promising start, or with every sample answered.
Index estimate_groups_needed(const Rules& rules, const Promise& promise) {
  std::vector<double> thresholds = all_starts(rules, promise);
  thresholds.push_back(0);
  Index fewest = 0;
  for (const double threshold : thresholds) {
    const Tallies groups = rules.by_group(threshold);
    const Index needed = groups_needed(groups, promise, whole_level(promise));
    if (needed == 0) continue;
    const Index more = std::max(needed, std::ssize(groups) + 1);
    fewest = fewest == 0 ? more : std::min(fewest, more);
  }
  return fewest;
}

std::vector<Index> lacking_views(const SampleSet& set, const Subset& samples) {
  std::vector<Index> views = numbers_below(set.view_count());
  std::erase_if(views, [&](Index view) {
    return std::ranges::all_of(samples, [&](Index i) { return set.samples[i].has(view); });
  });
  return views;
}

}  // namespace

Certificate certify(const Policy& policy, const Outputs& outputs, const Subset& samples,
                    const Promise& promise) {
  if (samples.empty()) return {.groups_needed = fewest_groups(promise)};
  const Rules rules(policy, outputs, samples);
  const std::optional<double> threshold = lowest_passing_threshold(rules, promise);
  return {threshold, count_groups(outputs.set, samples),
          threshold ? 0 : estimate_groups_needed(rules, promise),
          lacking_views(outputs.set, samples), total(rules.by_group(0)).error()};
}

Index fewest_groups(const Promise& promise) {
  return groups_needed({{1, 1, 0}}, promise, whole_level(promise));
}

}  // namespace mvtta
