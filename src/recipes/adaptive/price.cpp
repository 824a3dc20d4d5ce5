#include "recipes/adaptive/price.h"

#include <cmath>
#include <limits>

#include "core/error.h"
#include "method/evaluation/intervals.h"

namespace mvtta {
namespace {

// Falling prices, evenly spaced in their logarithm, from one that buys no view to one that buys
// all.
std::vector<double> prices(Index per_decade) {
  std::vector<double> all = {std::numeric_limits<double>::max()};
  for (Index i = -2 * per_decade; i <= 6 * per_decade; ++i) {
    all.push_back(kDefaultPrice * std::pow(10, -1.0 * i / per_decade));
  }
  all.push_back(std::numeric_limits<double>::lowest());
  return all;
}

}  // namespace

ThresholdRule rule_of(AdaptivePolicy policy) {
  policy.price = std::numeric_limits<double>::lowest();  // so that it takes every view
  const auto eager = std::make_shared<const AdaptivePolicy>(std::move(policy));
  const auto best_worth = [eager](const Seen& seen, const std::vector<Index>& views) {
    if (views.empty()) return kNoUrge;
    return eager->best_offer(eager->belief(seen), std::ssize(seen.views), views).worth;
  };
  return {eager, [=](const Seen& seen) { return best_worth(seen, seen.available); },
          [=](const Seen& seen, Index view) { return best_worth(seen, {view}); }};
}

CurvePoint Trajectories::point(double price) const {
  CurvePoint sum;
  for (const Trajectory& trajectory : trajectories_) {
    const Index views = trajectory.views_at(price);
    double cost = 0;
    for (Index i = 0; i < views; ++i) cost += costs_[trajectory.steps[i].view];
    sum.accuracy += trajectory.is_right_after(views);
    sum.mean_views += views;
    sum.mean_cost += cost;
  }
  const double count = trajectories_.size();
  return {sum.accuracy / count, sum.mean_views / count, sum.mean_cost / count};
}

Assurance Trajectories::assurance(double price) const {
  std::vector<double> right(set_.samples.size());
  Subset samples;
  for (const Trajectory& trajectory : trajectories_) {
    samples.push_back(trajectory.sample);
    right[trajectory.sample] = trajectory.is_right_after(trajectory.views_at(price));
  }
  const GroupTotals groups = group_totals(set_, samples, right);
  return {accuracy_lower_bound(groups), std::ssize(groups)};
}

std::vector<CurvePoint> Trajectories::curve() const {
  std::vector<CurvePoint> points;
  for (const double price : prices(8)) points.push_back(point(price));
  return points;
}

double choose_price(const Trajectories& trajectories, const Goals& goals) {
  if (goals.budget == 0 && goals.accuracy == 0) return kDefaultPrice;
  double chosen = std::numeric_limits<double>::max();
  double best_accuracy = -1;
  for (const double price : prices(100)) {
    const CurvePoint point = trajectories.point(price);
    if (goals.budget > 0 && point.mean_cost > goals.budget) break;
    if (goals.accuracy > 0 && trajectories.assurance(price).accuracy >= goals.accuracy)
      return price;
    if (goals.accuracy == 0 || point.accuracy > best_accuracy) chosen = price;
    best_accuracy = std::max(best_accuracy, point.accuracy);
  }
  return chosen;
}

std::vector<double> view_costs(const Settings& settings, const Names& views) {
  std::vector<double> costs(views.size(), 1);
  for (const std::string& text : settings.view_costs) {
    const std::size_t sign = text.rfind('=');
    const Index view = position_of(text.substr(0, sign), views);
    char* end = nullptr;
    const double cost = std::strtod(text.c_str() + (sign + 1), &end);
    if (view < 0 || *end != '\0' || !std::isfinite(cost) || cost <= 0) {
      throw UsageError(concat("--view-cost ", text,
                              ": expected VIEW=COST, with a cost above 0 and one of the views ",
                              joined(views)));
    }
    costs[view] = cost;
  }
  if (settings.budget > 0 && settings.budget < costs.front()) {
    throw UsageError(
        concat("--budget must be at least ", costs.front(), ", the cost of the default view"));
  }
  return costs;
}

AdaptivePolicy choose_policy(const Outputs& outputs, const Subset& samples,
                             const Settings& settings) {
  AdaptivePolicy policy(measure_views(outputs.set, outputs.logits, samples));
  if (!settings.uses("damping")) std::ranges::fill(policy.statistics.damping, 1);
  if (!settings.uses("view-choice")) policy.statistics.flatten_separation();
  policy.costs = view_costs(settings, outputs.set.views);

  const Trajectories trajectories(policy, outputs, samples);
  policy.price = settings.tau
                     ? *settings.tau
                     : choose_price(trajectories, {settings.budget, settings.target_accuracy});
  policy.expected = trajectories.point(policy.price);
  if (settings.target_accuracy > 0) policy.assurance = trajectories.assurance(policy.price);
  return policy;
}

}  // namespace mvtta
