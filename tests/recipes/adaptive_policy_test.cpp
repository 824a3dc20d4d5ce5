#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "method/evaluation/baselines.h"
#include "recipes/adaptive/calibration.h"
#include "recipes/adaptive/price.h"
#include "support/examples.h"

using namespace mvtta;
using namespace mvtta::test;
using doctest::Approx;
using Views = std::vector<Index>;

namespace {

// The default view tells the pairs {0, 1}, {2, 3}, ... apart. Only view 1 tells 0 from 1, only
// view 2 tells 2 from 3, and so on in turn. View 3 tells nothing.
Example look_alikes(Index classes = 4, Index samples = 80) {
  Example example(classes, 4);
  for (Index i = 0; i < samples; ++i) {
    const Index label = i % classes;
    std::vector<std::vector<double>> views(4, std::vector<double>(classes));
    views[0][label] = views[0][label ^ 1] = 8;
    views[1 + label / 2 % 2][label] = 8;
    example.add(label, views);
  }
  return example;
}

// Two classes and three noisy views. Half of the groups are one sample over and over.
Example noisy_groups(Index groups, Index size, Random& random) {
  Example example(2, 3);
  std::vector<std::vector<double>> views(3, std::vector<double>(2));
  for (Index group = 0; group < groups; ++group) {
    const bool copies = random.below(2) == 0;
    for (Index i = 0; i < size; ++i) {
      if (i == 0 || !copies) {
        for (std::vector<double>& z : views) {
          z[group % 2] = random.uniform(0, 4) + 1.6;
          z[1 - group % 2] = random.uniform(0, 4);
        }
      }
      example.add(group % 2, views, i == 0);
    }
  }
  return example;
}

AdaptivePolicy fitted(const Example& example) {
  AdaptivePolicy policy(measure_views(example.set, example.logits, all_samples(example.set)));
  policy.price = kDefaultPrice;
  policy.costs.assign(example.set.view_count(), 1);
  return policy;
}

Trajectories trajectories_of(const AdaptivePolicy& policy, const Example& example) {
  return {policy, {example.set, example.logits}, all_samples(example.set)};
}

}  // namespace

TEST_CASE("calibration finds the scale that the labels were drawn with, and stays finite") {
  Random random(1);
  Matrix scores = {0, 2};
  std::vector<Index> drawn;
  std::vector<Index> never_wrong;
  for (Index i = 0; i < 4000; ++i) {
    const double score = random.uniform(-1, 1);
    scores.append(std::vector{score, 0.0});
    drawn.push_back(random.uniform() > 1 / (1 + std::exp(-3 * score)));
    never_wrong.push_back(score < 0);
  }
  const std::vector<double> even = {0, 0};
  CHECK(fit_scale(scores, drawn, even) == Approx(3).epsilon(0.05));
  CHECK(fit_scale(scores, never_wrong, even) < 200);
}

TEST_CASE("fusion counts the prior once, and damps views that repeat each other") {
  const ViewStatistics policy = {{std::log(0.8), std::log(0.2)}, {1, 1}};
  const std::vector<double> telling = {1, 2};
  CHECK(policy.fuse({telling})[0] == Approx(softmax(telling)[0]));
  CHECK(policy.fuse({telling, policy.log_prior})[0] == Approx(softmax(telling)[0]));

  Example copies(2, 2);
  for (Index i = 0; i < 2000; ++i) {  // each view is 80% sure, and right 80% of the time
    std::vector<double> z = {0, 0};
    z[i % 10 < 8 ? i % 2 : 1 - i % 2] = std::log(4.0);
    copies.add(i % 2, {z, z});
  }
  CHECK(fitted(copies).statistics.damping[1] == Approx(0.5).epsilon(0.01));
}

TEST_CASE("the policy takes the view that tells its candidates apart, and then stops") {
  const Example example = look_alikes();
  for (const Decision& decision :
       replay(fitted(example), example.outputs(), all_samples(example.set))) {
    const Index label = example.set.samples[decision.sample].label;
    CHECK(decision.views == Views{0, 1 + label / 2});
    CHECK(decision.answer == label);
  }
}

TEST_CASE("the policy passes over a view that is missing or costs too much") {
  Example example = look_alikes();
  AdaptivePolicy policy = fitted(example);
  policy.costs[2] = 1000;
  example.set.samples[0].images[1] = kNone;
  for (const Decision& decision : replay(policy, example.outputs(), all_samples(example.set))) {
    CHECK(std::ranges::count(decision.views, 2) == 0);
    CHECK(std::ranges::count(decision.views, 3) == 0);
    if (decision.sample == 0) CHECK(decision.views == Views{0});
  }
}

TEST_CASE("the curve runs from single view to all views, and the goals pick points on it") {
  for (Index seed = 0; seed < 10; ++seed) {
    const Example example = random_example(seed);
    const Subset all = all_samples(example.set);
    const AdaptivePolicy policy = fitted(example);
    const Trajectories trajectories = trajectories_of(policy, example);
    const Outputs outputs = {example.set, example.logits, {}, fusion_of(policy)};
    const std::vector<CurvePoint> curve = trajectories.curve();
    const Score first = score(example.set, single_view(outputs, all));
    const Score last = score(example.set, all_views(outputs, all));
    CHECK((curve.front().accuracy == first.accuracy && curve.front().mean_views == 1));
    CHECK((curve.back().accuracy == last.accuracy && curve.back().mean_views == last.mean_views));
    CHECK(std::ranges::is_sorted(curve, {}, &CurvePoint::mean_views));

    const Score served = score(example.set, replay(policy, outputs, all));
    CHECK(trajectories.point(policy.price).accuracy == served.accuracy);
    CHECK(trajectories.point(policy.price).mean_views == served.mean_views);

    const auto chosen = [&](const Goals& goals) {
      return trajectories.point(choose_price(trajectories, goals));
    };
    CHECK(chosen({.budget = 1}).mean_views == 1);
    CHECK(chosen({.budget = 1.4}).mean_views <= 1.4);
    CHECK(chosen({.budget = 1.4}).mean_views > 1.3);
    const double halfway = std::midpoint(first.accuracy, last.accuracy);
    CHECK(chosen({.accuracy = halfway}).accuracy > halfway);
    CHECK(chosen({.accuracy = first.accuracy - 0.15}).mean_views == 1);
    CHECK(chosen({.accuracy = 1}).accuracy >= last.accuracy);
    CHECK(chosen({1.1, 1}).mean_views <= 1.1);
  }
}

TEST_CASE("with many classes the policy keeps a few rivals of each, and still finds the view") {
  const Example example = look_alikes(300, 600);
  const AdaptivePolicy policy = fitted(example);
  for (const Matrix& table : policy.statistics.separation) CHECK(table.values.size() == 300 * 13);
  for (const Decision& decision : replay(policy, example.outputs(), all_samples(example.set))) {
    const Index label = example.set.samples[decision.sample].label;
    CHECK((decision.views.at(1) == 1 + label / 2 % 2 && decision.answer == label));
  }
}

TEST_CASE("rivals and the mean of the rest give the gain of the table that they stand for") {
  ViewStatistics pairs = {.log_prior = {0, 0, 0, 0},
                          .separation = {{4, 4, {0, 5, 2, 2, 3, 0, 3, 7, 1, 4, 0, 4, 6, 6, 9, 0}}}};
  ViewStatistics nearest = {.log_prior = pairs.log_prior,
                            .separation = {{4, 2, {5, 2, 7, 3, 1, 4, 9, 6}}},
                            .rivals = {{1}, {3}, {0}, {2}}};
  const Probabilities belief = {0.1, 0.2, 0.3, 0.4};
  CHECK(pairs.gain(belief, 0) == Approx(0.24 + 0.8 + 0.75 + 1.8));
  CHECK(nearest.gain(belief, 0) == Approx(pairs.gain(belief, 0)));
  for (ViewStatistics* policy : {&pairs, &nearest}) {
    policy->flatten_separation();
    CHECK(policy->gain(belief, 0) == Approx(52.0 / 12 * 0.7));  // two draws differ 70% of the time
  }
}

TEST_CASE("new data reaches a target that is assured, although many prices were tried" *
          doctest::test_suite("simulation")) {
  constexpr double kTarget = 0.86;  // one view gives 82%, and all three 95%
  constexpr Index kTrials = 100;
  Random random(1);
  const Example fresh = noisy_groups(4000, 1, random);
  for (const Index size : {1, 4}) {
    Index assured = 0;
    Index missed = 0;
    double views = 0;
    for (Index trial = 0; trial < kTrials; ++trial) {
      const Example known = noisy_groups(120, size, random);
      const AdaptivePolicy policy = fitted(known);
      const Trajectories trajectories = trajectories_of(policy, known);
      const double price = choose_price(trajectories, {.accuracy = kTarget});
      if (trajectories.assurance(price).accuracy < kTarget) continue;
      const CurvePoint outcome = trajectories_of(policy, fresh).point(price);
      ++assured;
      missed += outcome.accuracy < kTarget;
      views += outcome.mean_views;
    }
    CHECK(assured >= 0.9 * kTrials);
    CHECK(missed <= 0.1 * kTrials);
    CHECK(views / assured < 1.6);
  }
}
