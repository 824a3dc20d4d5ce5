#include "method/evaluation/slider.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "core/error.h"

namespace mvtta {
namespace {

constexpr Index kMostEdges = 100;

// The thresholds at which some sample gains a view, each once and in falling order. A view is taken
// only if every urge before it is above the threshold, so the least of those counts.
std::vector<double> all_edges(const std::vector<Trajectory>& trajectories) {
  std::vector<double> edges;
  for (const Trajectory& trajectory : trajectories) {
    double least = trajectory.steps.front().urge;
    for (const Trajectory::Step& step : trajectory.steps) {
      least = std::min(least, step.urge);
      if (least != kNoUrge) edges.push_back(least);
    }
  }
  std::ranges::sort(edges, std::greater());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

// Most is gained by the first few extra views, so the ranks that are kept grow as a square.
std::vector<double> thinned(const std::vector<double>& edges) {
  if (std::ssize(edges) <= kMostEdges) return edges;
  constexpr Index kLast = kMostEdges - 1;
  std::vector<double> kept(kMostEdges);
  for (Index i = 0; i <= kLast; ++i)
    kept[i] = edges[std::max(i, (std::ssize(edges) - 1) * i * i / (kLast * kLast))];
  return kept;
}

double rounded_to_digits(double number, int digits) {
  return std::strtod(concat(std::setprecision(digits), number).c_str(), nullptr);
}

// A number of few digits in [low, high), so that a reader can type it and get the same result.
double round_number_in(double low, double high) {
  for (int digits = 1; digits <= 17; ++digits) {
    const double number = rounded_to_digits(low / 2 + high / 2, digits);
    if (low <= number && number < high) return number;
  }
  return low;
}

// One below all the edges, one between each two, and one above them all, in rising order.
std::vector<double> thresholds_around(std::vector<double> edges) {
  if (edges.empty()) return {};
  const auto beyond = [](double edge, double direction) {
    constexpr double kGreatest = std::numeric_limits<double>::max();
    const double step = std::abs(edge) < std::numeric_limits<double>::min() ? 1 : std::abs(edge);
    return std::clamp(edge + direction * step, -kGreatest, kGreatest);
  };
  edges.insert(edges.begin(), beyond(edges.front(), 1));
  edges.push_back(beyond(edges.back(), -1));
  std::vector<double> thresholds;
  for (Index i = std::ssize(edges) - 1; i > 0; --i)
    thresholds.push_back(round_number_in(edges[i], edges[i - 1]));
  return thresholds;
}

// Counts samples into a stop.
struct StopTally {
  Index samples = 0;
  Index right = 0;
  Index views = 0;
  Index fixed = 0;
  Index broken = 0;

  void add(bool right_before, bool right_after, Index views_taken) {
    const Outcome outcome = outcome_of(right_before, right_after, views_taken);
    samples += 1;
    right += right_after;
    views += views_taken;
    fixed += outcome == Outcome::kFixed;
    broken += outcome == Outcome::kBroken;
  }

  Stop stop(std::optional<double> threshold) const {
    return {threshold, 1.0 * right / samples, 1.0 * views / samples, fixed, broken};
  }
};

std::vector<Stop> stops_of(const std::vector<Trajectory>& trajectories) {
  const std::vector<double> thresholds = thresholds_around(thinned(all_edges(trajectories)));
  std::vector<StopTally> tallies(thresholds.size());
  for (const Trajectory& trajectory : trajectories) {
    for (Index i = 0; i < std::ssize(thresholds); ++i) {
      const Index views = trajectory.views_at(thresholds[i]);
      tallies[i].add(trajectory.is_right_after(1), trajectory.is_right_after(views), views);
    }
  }
  std::vector<Stop> stops(thresholds.size());
  for (Index i = 0; i < std::ssize(stops); ++i) stops[i] = tallies[i].stop(thresholds[i]);
  return stops;
}

Stop chosen_stop(const Results& results) {
  const Decisions& before = results.overall.policy("single_view").decisions;
  const Decisions& after = results.overall.policy(results.headline).decisions;
  StopTally tally;
  for (Index i = 0; i < std::ssize(after); ++i) {
    tally.add(is_right(results.set, before[i]), is_right(results.set, after[i]),
              std::ssize(after[i].views));
  }
  return tally.stop(results.overall.threshold.value);
}

}  // namespace

Slider slider_of(const Results& results) {
  std::vector<Stop> stops = stops_of(results.overall.threshold.trajectories);
  const Stop chosen = chosen_stop(results);
  // Two thresholds that take as many views take the same ones, so the chosen one stands for both.
  const auto same_views = [&](const Stop& stop) { return stop.mean_views == chosen.mean_views; };
  if (chosen.threshold) std::erase_if(stops, same_views);
  const Index position = std::ranges::count_if(
      stops, [&](const Stop& stop) { return stop.mean_views > chosen.mean_views; });
  stops.insert(stops.begin() + position, chosen);
  return {stops, position};
}

int digits_to_type_threshold(const Results& results) {
  const double exact = results.overall.threshold.value.value_or(0);
  for (int digits = 6; digits < 17; ++digits) {
    const double typed = rounded_to_digits(exact, digits);
    const auto same = [&](const Trajectory& of) {
      return of.views_at(typed) == of.views_at(exact);
    };
    if (std::ranges::all_of(results.overall.threshold.trajectories, same)) return digits;
  }
  return 17;
}

}  // namespace mvtta
