// The promise is kept if wrong <= max_error * answered, over all the groups that will ever come.
// So each group has an *excess*, wrong - max_error * answered, and we ask if its mean is below 0.
//
// The test is Gaffke's (2005): add one imagined group that is wholly wrong, give every group a
// random weight from the exponential distribution, and find the chance of a weighted sum above 0.
#include "method/promise/error_test.h"

#include <algorithm>
#include <cmath>

namespace mvtta {
namespace {

constexpr double kMostRaceSteps = 1e6;

// At worst, every answer that is later withheld as unknown would have been right.
double excess(const Tally& group, const Promise& promise) {
  return group.wrong - promise.max_error * (group.answered - promise.withheld * group.samples);
}

std::vector<double> excesses(const Tallies& groups, const Promise& promise) {
  std::vector<double> all;
  all.reserve(groups.size() + 1);
  for (const Tally& group : groups) all.push_back(excess(group, promise));
  return all;
}

// It stands for a bad kind of group that the test happened to miss. Its size is the mean of the
// sizes m, each weighted by m^3. That is m where all are equal, and near the largest otherwise.
Tally imagined_group(const Tallies& groups) {
  double cubes = 0;
  double fourth_powers = 0;
  for (const Tally& group : groups) {
    const double cube = group.samples * group.samples * group.samples;
    cubes += cube;
    fourth_powers += cube * group.samples;
  }
  const double size = fourth_powers / cubes;
  return {size, size, size};
}

// The chance that the sum of a_i E_i is above the sum of b_j F_j, for exponential E_i and F_j.
//
// Think of two relay teams whose runners take those times. Such times have no memory, so while the
// runners i and j are on the track, j arrives first with the chance a_i / (a_i + b_j).
double chance_of_slower_team(const std::vector<double>& a, const std::vector<double>& b) {
  std::vector<double> running(a.size());  // the chance that i is on the track when j starts
  running.front() = 1;
  for (const double time : b) {
    double handed_over = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double meet = running[i] + handed_over;
      running[i] = meet * (a[i] / (a[i] + time));
      handed_over = meet - running[i];
    }
  }
  return std::accumulate(running.begin(), running.end(), 0.0);
}

// Two independent groups make one larger group, so the test still holds, and is a little stricter.
Tallies joined_in_pairs(Tallies groups) {
  const std::size_t half = (groups.size() + 1) / 2;
  for (std::size_t i = half; i < groups.size(); ++i) groups[i - half] += groups[i];
  groups.resize(half);
  return groups;
}

}  // namespace

double chance_of_luck(const Tallies& groups, const Promise& promise) {
  std::vector<double> above = {excess(imagined_group(groups), promise)};
  std::vector<double> below;
  for (const double value : excesses(groups, promise)) {
    if (value != 0) (value > 0 ? above : below).push_back(std::abs(value));
  }
  if (1.0 * above.size() * below.size() > kMostRaceSteps)
    return chance_of_luck(joined_in_pairs(groups), promise);
  return chance_of_slower_team(above, below);
}

// Chernoff's bound: for any t up to 1 / (the imagined group's excess), the chance is about the
// product of 1 / (1 - t * excess) or less. So its logarithm falls by a steady rate with each group.
Index groups_needed(const Tallies& groups, const Promise& promise, double level) {
  constexpr int kTries = 16;
  const std::vector<double> values = excesses(groups, promise);
  double best_rate = 0;
  for (int i = 0; i < kTries; ++i) {
    const double t = std::pow(0.7, i) / excess(imagined_group(groups), promise);
    double rate = 0;
    for (const double value : values) rate += std::log1p(-std::min(t * value, 1.0)) / values.size();
    best_rate = std::max(best_rate, rate);
  }
  return best_rate > 1e-12 ? static_cast<Index>(std::ceil(-std::log(level) / best_rate)) : 0;
}

}  // namespace mvtta
