// The novelty's formulas, its threshold, and the figures for unknown classes.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "core/random.h"
#include "method/evaluation/unknown.h"
#include "method/novelty/score.h"
#include "method/novelty/upper_quantile.h"

namespace mvtta::test {
namespace {

double unit_exponential(Random& random) { return -std::log(1 - random.uniform()); }

double unit_gaussian(Random& random) {
  const double radius = std::sqrt(2 * unit_exponential(random));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

SampleSet set_of_groups(Index groups, Index size) {
  SampleSet set = {.groups = Names(groups)};
  for (Index i = 0; i < groups * size; ++i) set.samples.push_back({.group = i / size});
  return set;
}

// Unit normal values, of whose variance the groups have the share `shared`.
std::vector<double> grouped_normals(Index groups, Index size, double shared, Random& random) {
  std::vector<double> values;
  for (Index group = 0; group < groups; ++group) {
    const double common = std::sqrt(shared) * unit_gaussian(random);
    for (Index i = 0; i < size; ++i)
      values.push_back(common + std::sqrt(1 - shared) * unit_gaussian(random));
  }
  return values;
}

double normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

}  // namespace

TEST_CASE("the signs of several views come from their mean distances to each class") {
  const std::vector<Distances> views = {{{4, 10, 20}, 6, 2}, {{14, 4, 20}, 10, 2}};
  const std::vector<Signs> signs = signs_view_by_view(views);
  CHECK(signs[0][kDoubt] == doctest::Approx((4 - 6 + 4 - 10) / 2.0));
  CHECK(signs[0][kRemoteness] == doctest::Approx(std::log(5)));
  CHECK(signs[1][kDoubt] == doctest::Approx((7 - 8 + 7 - 9) / 2.0));
  CHECK(signs[1][kRemoteness] == doctest::Approx(std::log(8)));

  const NoveltyScale scale = {{{{1, 1}, {2, 2}}}, {{}}};
  const std::vector<Index> taken = {0};
  CHECK(scale.novelty(taken, {2, 2}) == 0.5);
  CHECK(scale.novelty(taken, {2, 7}) == 2.5);
  CHECK(scale.novelty(taken, {-1e9, 21}) == 7);
  CHECK(scale.novelty(taken, {NAN, INFINITY}) > 1e30);
}

TEST_CASE("on average, new groups exceed the threshold no more often than the rate") {
  constexpr Index kDraws = 1000;
  constexpr double kRate = 0.05;
  Random random(1);
  for (const Index groups : {4, 12, 40, 100}) {
    for (const double shared : {0.0, 0.7, 1.0}) {
      double rate = 0;
      for (Index draw = 0; draw < kDraws; ++draw) {
        std::vector<GroupedValue> values;
        for (const double value : grouped_normals(groups, 3, shared, random))
          values.push_back({value, std::ssize(values) / 3});
        rate += normal_tail(upper_quantile(values, kRate)) / kDraws;
      }
      CAPTURE(groups);
      CAPTURE(shared);
      CHECK(rate <= 1.05 * kRate);  // the margin is for the draws
      if (groups == 100) CHECK(rate >= 0.8 * kRate);
    }
  }
}

TEST_CASE("with too few groups for the rate, the threshold still holds for an exponential tail") {
  constexpr Index kDraws = 5000;
  Random random(2);
  double rate = 0;
  for (Index draw = 0; draw < kDraws; ++draw) {
    std::vector<GroupedValue> values(20);
    for (Index i = 0; i < 20; ++i) values[i] = {unit_exponential(random), i};
    rate += std::exp(-upper_quantile(values, 0.02)) / kDraws;
  }
  CHECK(rate <= 0.02);
  CHECK(rate >= 0.01);
  CHECK(std::isinf(upper_quantile({{1, 0}, {2, 1}}, 0)));
  CHECK(std::isinf(upper_quantile({{1, 0}, {2, 0}}, 0.5)));
}

TEST_CASE("the AUROC counts a tie as half, and the share caught keeps to the rate") {
  const SampleSet set = set_of_groups(4, 1);
  const Subset all = all_samples(set);
  const Separation found = separation("", {set, all, {4, 1, 3, 2}}, {set, all, {5, 3, 4, 0}}, 0.25);
  CHECK(found.auroc == doctest::Approx((4 + 2.5 + 3.5 + 0) / 16));
  CHECK(found.caught_at_rate == 0.5);
  const Separation blind = separation("", {set, all, {1, 1, 1, 1}}, {set, all, {1, 1, 1, 1}}, 0.25);
  CHECK((blind.auroc == 0.5 && blind.caught_at_rate == 0));
}

TEST_CASE("the AUROC's interval covers the truth in 95% of draws of grouped samples") {
  constexpr Index kDraws = 300;
  Random random(3);
  for (const Index groups : {10, 60}) {
    const SampleSet set = set_of_groups(groups, 3);
    const Subset all = all_samples(set);
    for (const double shift : {0.5, 3.0}) {
      const double truth = normal_tail(-shift / std::numbers::sqrt2);
      Index covered = 0;
      for (Index draw = 0; draw < kDraws; ++draw) {
        const Scored known = {set, all, grouped_normals(groups, 3, 0.8, random)};
        Scored unknown = {set, all, grouped_normals(groups, 3, 0.8, random)};
        for (double& score : unknown.scores) score += shift;
        const auto [low, high] = separation("", known, unknown, 0.02).auroc_interval;
        covered += low <= truth && truth <= high;
      }
      CHECK(covered >= 0.95 * kDraws);
    }
  }
}

}  // namespace mvtta::test
