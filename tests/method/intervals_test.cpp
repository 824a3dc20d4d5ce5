#include "method/evaluation/intervals.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "method/evaluation/paired.h"
#include "method/evaluation/per_class.h"

using namespace mvtta;
using doctest::Approx;

namespace {

// Each sample is -1, 0 or 1. An accuracy's samples never lose.
struct Chances {
  double win = 0;
  double loss = 0;
};

// Two ways to give the samples of a group a correlation. In Polya's urn, which is the
// beta-binomial, a sample may copy an earlier one. Otherwise that share of the groups is all alike.
enum class Mechanism { kUrn, kWholeGroups };

GroupTotal draw_group(Index size, Chances chances, double correlation, Mechanism mechanism,
                      Random& random) {
  const bool alike = random.uniform() < correlation;
  double values[30];
  double sum = 0;
  for (Index i = 0; i < size; ++i) {
    const double copying = correlation * i / (1 - correlation + correlation * i);
    const bool copies = mechanism == Mechanism::kUrn ? random.uniform() < copying : alike && i > 0;
    const double u = random.uniform();
    sum += values[i] =
        copies ? values[random.below(i)] : (u < chances.win) - (u >= 1 - chances.loss);
  }
  return {sum, static_cast<double>(size)};
}

// Groups to draw test sets from, and their true mean.
struct Population {
  GroupTotals groups;
  double mean = 0;

  Population(const std::vector<Index>& sizes, Chances chances, double correlation,
             Mechanism mechanism, Random& random) {
    GroupTotal all;
    for (Index i = 0; i < 2000; ++i) {
      groups.push_back(
          draw_group(sizes[i % sizes.size()], chances, correlation, mechanism, random));
      all = {all.sum + groups.back().sum, all.size + groups.back().size};
    }
    mean = all.sum / all.size;
  }

  double coverage(Interval (*interval_of)(const GroupTotals&), Index count, Random& random) const {
    constexpr Index kDraws = 1000;
    GroupTotals test(count);
    double covered = 0;
    for (Index draw = 0; draw < kDraws; ++draw) {
      for (GroupTotal& group : test) group = groups[random.below(2000)];
      const Interval interval = interval_of(test);
      covered += interval.low <= mean && mean <= interval.high;
    }
    return covered / kDraws;
  }
};

void check_coverage(Interval (*interval_of)(const GroupTotals&), Chances chances) {
  const std::vector<std::vector<Index>> all_sizes = {{1}, {4}, {30}, {1, 1, 2, 3, 8, 30}};
  const std::vector<std::pair<double, Mechanism>> dependences = {{0, Mechanism::kUrn},
                                                                 {0.1, Mechanism::kUrn},
                                                                 {0.5, Mechanism::kUrn},
                                                                 {0.1, Mechanism::kWholeGroups},
                                                                 {0.5, Mechanism::kWholeGroups}};
  Random random(1);
  for (const std::vector<Index>& sizes : all_sizes) {
    for (const auto& dependence : dependences) {
      if (sizes.back() == 1 && dependence.first > 0) continue;
      const Population population(sizes, chances, dependence.first, dependence.second, random);
      for (const Index count : {10, 30, 200}) {
        INFO(count, " groups, mean ", population.mean, ", correlation ", dependence.first);
        CHECK(population.coverage(interval_of, count, random) >= 0.93);
      }
    }
  }
}

GroupTotals lone_samples(Index right, Index count) {
  GroupTotals groups(count, {0, 1});
  std::fill_n(groups.begin(), right, GroupTotal{1, 1});
  return groups;
}

// Clopper and Pearson's lower end: the accuracy at which so many or more are right with this
// chance.
double exact_lower_end(Index right, Index count, double chance) {
  double low = 0;
  double high = 1;
  while (high - low > 1e-6) {
    const double p = (low + high) / 2;
    double term = std::pow(p, count);
    double tail = 0;
    for (Index k = count; k >= right; --k) {
      tail += term;
      term *= k / (count - k + 1.0) * (1 - p) / p;
    }
    (tail < chance ? low : high) = p;
  }
  return low;
}

Interval clopper_pearson(Index right, Index count, double tail) {
  return {exact_lower_end(right, count, tail), 1 - exact_lower_end(count - right, count, tail)};
}

double width(const Interval& interval) { return interval.high - interval.low; }

bool covers(const Interval& interval, double truth) {
  return interval.low <= truth && truth <= interval.high;
}

// A class whose groups all have one size. A wrong answer names the next class.
struct GroupedClass {
  Index size = 1;
  double recall = 0;
};

// The lowest coverage of any class's recall or precision, where each class has so many groups.
double worst_class_coverage(const std::vector<GroupedClass>& classes, Index groups,
                            double correlation, Mechanism mechanism) {
  constexpr Index kDraws = 200;
  const Index count = std::ssize(classes);
  SampleSet set = {Names(count)};
  for (Index group = 0; group < count * groups; ++group)
    set.samples.resize(set.samples.size() + classes[group % count].size,
                       {"", group % count, group});
  Decisions decisions(set.samples.size());
  Random random(3);
  std::vector<double> covered(2 * count);
  for (Index draw = 0; draw < kDraws; ++draw) {
    for (Index sample = 0; sample < std::ssize(decisions);) {
      const Index k = set.samples[sample].label;
      const GroupTotal group =
          draw_group(classes[k].size, {classes[k].recall}, correlation, mechanism, random);
      for (Index i = 0; i < group.size; ++i, ++sample)
        decisions[sample] = {.sample = sample, .answer = i < group.sum ? k : (k + 1) % count};
    }
    const std::vector<ClassResult> found = per_class(set, decisions);
    for (Index k = 0; k < count; ++k) {
      const GroupedClass& before = classes[(k + count - 1) % count];
      const double right = classes[k].size * classes[k].recall;
      const double precision = right / (right + before.size * (1 - before.recall));
      covered[k] += covers(found[k].recall.interval, classes[k].recall);
      covered[count + k] += covers(found[k].precision.interval, precision);
    }
  }
  return std::ranges::min(covered) / kDraws;
}

}  // namespace

TEST_CASE("the accuracy's interval covers the truth, however the groups hang together") {
  for (const double accuracy : {0.6, 0.9, 0.97, 0.99})
    check_coverage(accuracy_interval, {accuracy});
}

TEST_CASE("the gain's interval covers gains that are zero, rare, large or negative") {
  for (const Chances chances : {Chances{0.05, 0.05}, {0.02, 0}, {0.25, 0.05}, {0.01, 0.12}})
    check_coverage(gain_interval, chances);
}

TEST_CASE("where each sample is its own group, the interval is close to Clopper and Pearson's") {
  for (const Index count : {1, 2, 5, 10, 30, 100}) {
    for (Index right = 0; right <= count; ++right) {
      const Interval interval = accuracy_interval(lone_samples(right, count));
      const double ratio = width(interval) / width(clopper_pearson(right, count, 0.025));
      CHECK((1 <= ratio && ratio <= 1.12));
      if (count < 30) continue;  // three moments describe a beta distribution of fewer only roughly
      const Interval same_tails = clopper_pearson(right, count, 0.02);
      CHECK(std::abs(interval.low - same_tails.low) < 0.01);
      CHECK(std::abs(interval.high - same_tails.high) < 0.01);
    }
  }
  CHECK(accuracy_lower_bound(lone_samples(59, 59)) ==
        Approx(std::pow(0.05, 1.0 / 59)).epsilon(1e-3));
}

TEST_CASE("copies of a sample add nothing, and independent samples of a group do") {
  GroupTotals copies = lone_samples(45, 50);
  for (GroupTotal& group : copies) group = {30 * group.sum, 30};
  CHECK(accuracy_interval(copies).low == Approx(accuracy_interval(lone_samples(45, 50)).low));

  Random random(2);
  const Population independent({30}, {0.8}, 0, Mechanism::kUrn, random);
  const double binomial = 2 * 1.96 * std::sqrt(0.8 * 0.2 / (2000 * 30));
  CHECK(width(accuracy_interval(independent.groups)) < 1.2 * binomial);
}

TEST_CASE("an interval has width, holds its estimate and stays in range, whatever the data") {
  for (const Index count : {1, 2, 10, 100000}) {
    for (const double size : {1, 30}) {
      for (const double value : {-1.0, -0.2, 0.0, 1e-9, 1.0 / 3, 1.0}) {
        const GroupTotals groups(count, {value * size, size});
        const Interval gain = gain_interval(groups);
        CHECK((-1 <= gain.low && gain.low <= value && value <= gain.high && gain.high <= 1));
        CHECK(width(gain) > 0.9 / count);
        if (value < 0) continue;
        const Interval right = accuracy_interval(groups);
        CHECK((0 <= right.low && right.low <= value && value <= right.high && right.high <= 1));
        CHECK(width(right) > 0.9 / count);
      }
    }
  }
}

TEST_CASE("each class's recall and precision cover the truth, even beside far larger groups") {
  const std::vector<std::vector<GroupedClass>> worlds = {{{1, 0.6}, {1, 0.9}, {1, 0.99}},
                                                         {{8, 0.6}, {8, 0.9}, {8, 0.99}},
                                                         {{30, 0.97}, {1, 0.95}, {4, 0.8}}};
  for (const std::vector<GroupedClass>& classes : worlds) {
    for (const Index groups : {5, 30}) {
      INFO(groups, " groups of ", classes[0].size);
      CHECK(worst_class_coverage(classes, groups, 0.3, Mechanism::kUrn) >= 0.93);
      CHECK(worst_class_coverage(classes, groups, 0.9, Mechanism::kWholeGroups) >= 0.93);
    }
  }
}

TEST_CASE("the interval of a difference in views allows for rare groups that take them all") {
  constexpr Index kDraws = 300;
  constexpr Index kViews = 12;
  Random random(4);
  for (const double chance : {0.03, 0.3}) {
    std::vector<PairedSample> samples(120);
    double covered = 0;
    for (Index draw = 0; draw < kDraws; ++draw) {
      Index views = 1;
      for (Index i = 0; i < std::ssize(samples); ++i) {
        if (i % 4 == 0) views = random.uniform() < chance ? kViews : 1;
        samples[i] = {.group = i / 4, .first = {.views = 1}, .second = {.views = views}};
      }
      covered += covers(paired_difference(samples, kViews).views.interval, chance * (kViews - 1));
    }
    CHECK(covered / kDraws >= 0.93);
  }
}
