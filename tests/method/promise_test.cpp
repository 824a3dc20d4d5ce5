// The promised error rate, on logits. The simulation's figures stand in docs/promise.md, and
// `test_method -tc='*promise fails*' -s` prints them.
#include <doctest/doctest.h>

#include <cmath>

#include "core/error.h"
#include "core/random.h"
#include "method/promise/certify.h"
#include "method/promise/error_test.h"
#include "method/promise/selective.h"
#include "method/split.h"

namespace mvtta::test {
namespace {

// Is content with the default view, and would take the others in their order.
struct ContentPolicy : Policy {
  Index next_view(const Seen&) const override { return kNone; }
};

// Two classes, of which the first is always the true one, and two views.
struct Crowd {
  SampleSet set = {{"right", "wrong"}, {"front", "side"}};
  Outputs outputs = {set, Matrix::zeros(0, 2)};

  // A margin above 0 favours the right class.
  void add(double front, double side) {
    const Index row = outputs.logits.rows;
    set.samples.push_back({"", 0, std::ssize(set.groups) - 1, {row, row + 1}});
    for (const double margin : {front, side}) outputs.logits.append(std::array{margin, 0.0});
  }

  void add_group(Index size, double front, double side) {
    set.groups.emplace_back();
    for (Index i = 0; i < size; ++i) add(front, side);
  }

  Certificate certified(const Promise& promise) const {
    return certify(ContentPolicy(), outputs, all_samples(set), promise);
  }
};

// A kind of data: how large its groups are, and which of their samples are wrong.
struct GroupShape {
  std::string name;
  Index groups;  // in a draw: few, but enough that a promise can be made
  Index (*size)(Random&);
  double (*risk)(double size);  // a group's chance of being bad, up to a factor
  double wrong_if_bad = 1;      // each sample's chance
};

Index long_tailed_size(Random& random) { return 1 - 4 * std::log(1 - random.uniform()); }

const std::vector<GroupShape> kGroupShapes = {
    {"lone samples", 60, [](Random&) -> Index { return 1; }, [](double) { return 1.0; }},
    {"5 each, wholly wrong", 60, [](Random&) -> Index { return 5; }, [](double) { return 1.0; }},
    {"5 each, partly wrong", 60, [](Random&) -> Index { return 5; }, [](double) { return 1.0; },
     0.3},
    {"long tail", 150, long_tailed_size, [](double) { return 1.0; }},
    {"long tail, large ones err", 150, long_tailed_size, [](double size) { return size; }},
    {"long tail, small ones err", 150, long_tailed_size, [](double size) { return 1 / size; }},
    {"1 or 20, large ones err", 350,
     [](Random& random) -> Index { return random.below(10) ? 1 : 20; },
     [](double size) { return size - 1; }},
};

// All the groups that there are. Data is drawn from them, so each rule's true error is known.
struct WholeCrowd : Crowd {
  static constexpr Index kGroups = 2000;
  std::vector<Subset> members;

  // With `telling` margins, wrong answers tend to be less sure. Without, no threshold helps.
  WholeCrowd(const GroupShape& shape, double error, bool telling, Random& random) {
    std::vector<Index> sizes(kGroups);
    double samples = 0;
    double risks = 0;
    for (Index& size : sizes) {
      size = shape.size(random);
      samples += size;
      risks += size * shape.risk(size) * shape.wrong_if_bad;
    }
    double owed = 0;  // bad groups come at a steady rate, so that the error is as asked
    std::ranges::sort(sizes);
    for (const Index size : sizes) {
      owed += error * samples / risks * shape.risk(size);
      const bool bad = owed >= 0.5;
      owed -= bad;
      set.groups.emplace_back();
      members.emplace_back();
      for (Index i = 0; i < size; ++i) {
        const bool wrong = bad && random.uniform() < shape.wrong_if_bad;
        const double margin = wrong ? -random.uniform(0, telling ? 3 : 6) : random.uniform(0, 6);
        members.back().push_back(std::ssize(set.samples));
        add(margin, margin * random.uniform(0.5, 1.5));
      }
    }
  }
};

struct PromiseRecord {
  double broken = 0;  // the share of draws
  double answered = 0;
};

// If `ignore_groups`, each sample passes for a group of its own, as it must not.
PromiseRecord simulate(const WholeCrowd& all, Index groups, const Promise& promise, Random& random,
                       bool ignore_groups = false) {
  constexpr Index kDraws = 300;
  const Rules truth(ContentPolicy(), all.outputs, all_samples(all.set));
  Crowd drawn;
  drawn.outputs.logits = all.outputs.logits;
  PromiseRecord record;
  for (Index draw = 0; draw < kDraws; ++draw) {
    drawn.set.samples.clear();
    for (Index group = 0; group < groups; ++group) {
      for (const Index i : all.members[random.below(WholeCrowd::kGroups)]) {
        const Index number = ignore_groups ? std::ssize(drawn.set.samples) : group;
        drawn.set.samples.emplace_back(all.set.samples[i]).group = number;
      }
    }
    drawn.set.groups.resize(drawn.set.samples.back().group + 1);
    const std::optional<double> threshold = drawn.certified(promise).threshold;
    if (!threshold) continue;
    const Tally future = total(truth.by_group(*threshold));
    record.broken += (future.error() > promise.max_error) / double{kDraws};
    record.answered += future.answered_share() / kDraws;
  }
  return record;
}

}  // namespace

TEST_CASE("for lone samples the chance of luck is the binomial tail") {
  for (const Index count : {1, 45, 200}) {
    Tallies groups(count, {1, 1, 0});
    double term = std::pow(0.95, count);
    double tail = 0;
    for (Index wrong = 0; wrong < std::min<Index>(count, 12); ++wrong) {
      tail += term;
      CHECK(chance_of_luck(groups, {0.05, 0.9}) == doctest::Approx(tail));
      term *= (count - wrong) / (wrong + 1.0) * 0.05 / 0.95;
      groups[wrong].wrong = 1;
    }
  }
}

TEST_CASE("copies of a sample within its group show no more than the sample") {
  Tallies lone(80, {1, 1, 0});
  Tallies copied(80, {7, 7, 0});
  lone[0].wrong = 1;
  copied[0].wrong = 7;
  CHECK(chance_of_luck(copied, {0.05, 0.9}) == doctest::Approx(chance_of_luck(lone, {0.05, 0.9})));
}

TEST_CASE("very many groups are joined, and still tell 4.5% from 5%") {
  const auto chance = [](double error) {
    Random random(1);
    Tallies groups(100000, {1, 1, 0});
    for (Tally& group : groups) group.wrong = random.uniform() < error;
    return chance_of_luck(groups, {0.05, 0.9});
  };
  CHECK(chance(0.045) < 0.01);
  CHECK(chance(0.052) > 0.5);
}

TEST_CASE("too few groups certify nothing, and as many as it asks for then do") {
  for (const Promise& promise : {Promise{0.05, 0.9}, {0.02, 0.99}, {0.1, 0.8, 0.3}}) {
    Crowd crowd;
    for (Index i = 0; i < 10; ++i) crowd.add_group(30, 1 + i, 1);
    const Certificate few = crowd.certified(promise);
    CHECK((!few.threshold && few.groups == 10));
    CHECK(few.groups_needed >= std::log(1 - promise.confidence) /
                                   std::log(1 - promise.max_error * (1 - promise.withheld)));
    while (std::ssize(crowd.set.groups) < few.groups_needed - 1) crowd.add_group(30, 2, 1);
    CHECK(!crowd.certified(promise).threshold);
    crowd.add_group(30, 2, 1);
    CHECK(crowd.certified(promise).threshold == 0);
  }
}

TEST_CASE("no number of groups would do where even the surest answers are wrong too often") {
  Crowd crowd;
  for (Index i = 0; i < 300; ++i) crowd.add_group(1, i % 3 == 0 ? -4 : 4, 0);
  const Certificate certificate = crowd.certified({0.05, 0.9});
  CHECK((!certificate.threshold && certificate.groups_needed == 0));
  CHECK(certificate.error == 100.0 / 300);
}

TEST_CASE("an unsure sample takes more views, and is deferred if they do not settle it") {
  Crowd crowd;
  crowd.add_group(1, 3, -9);  // 0.95 at once
  crowd.add_group(1, 1, 9);   // 0.73, and then 0.87
  crowd.add_group(1, 1, 1);
  const auto decisions = [&](const Certificate& certificate) {
    const DeferringPolicy policy(std::make_shared<ContentPolicy>(), 2, {0.05, 0.9}, certificate);
    std::string words;
    for (const Decision& one : replay(policy, crowd.outputs, all_samples(crowd.set)))
      words += concat(decision_word({}, one), one.views.size(), ' ');
    return words;
  };
  CHECK(decisions({0.8}) == "answer1 answer2 defer2 ");
  CHECK(decisions({0.0}) == "answer1 answer1 answer1 ");
  CHECK(decisions({}) == "defer1 defer1 defer1 ");
}

TEST_CASE("a sample that lacks a wanted view is answered only if tested samples lacked it too") {
  const std::vector<double> unsure = {1, 0};
  const std::vector<double> sure = {9, 0};
  const auto defers = [](const Seen& seen, const std::vector<Index>& lacking) {
    return DeferringPolicy(std::make_shared<ContentPolicy>(), 3, {0.05, 0.9}, {0.8, 99, 0, lacking})
        .defers(seen);
  };
  const Seen detour = {.views = {0, 2}, .logits = {unsure, sure}};
  CHECK(defers(detour, {}));
  CHECK(!defers(detour, {1}));
  CHECK(!defers({.views = {0}, .logits = {sure}}, {}));  // the missing views were never wanted
  CHECK(!defers({.views = {0, 1}, .logits = {unsure, sure}}, {}));
  CHECK(defers({.available = {2}, .views = {1}, .logits = {sure}}, {1, 2}));  // no default view
}

TEST_CASE("over many draws of grouped errors, the promise fails no more often than it may" *
          doctest::test_suite("simulation")) {
  const Promise promise = {0.2, 0.9};
  Random random(1);
  for (const GroupShape& shape : kGroupShapes) {
    // In the first, every rule breaks the promise by a hair. In the second, the lenient ones do.
    const WholeCrowd flat(shape, 0.205, /*telling=*/false, random);
    const WholeCrowd sloped(shape, 0.24, /*telling=*/true, random);
    const PromiseRecord hair = simulate(flat, shape.groups, promise, random);
    const PromiseRecord record = simulate(sloped, shape.groups, promise, random);
    INFO(shape.name);
    CHECK(hair.broken <= 1 - promise.confidence);
    CHECK(record.broken <= 1 - promise.confidence);
    CHECK(record.answered > 0.2);
  }
}

TEST_CASE("the promise fails too often where its assumptions do") {
  Random random(2);
  const auto same = [](double) { return 1.0; };
  const WholeCrowd tens({"", 0, [](Random&) -> Index { return 10; }, same}, 0.205, false, random);
  CHECK(simulate(tens, 20, {0.2, 0.9}, random, /*ignore_groups=*/true).broken > 0.1);

  // One group in 25 is five times as large as the others, and only those err.
  const auto size = [](Random& dice) -> Index { return dice.below(25) > 0 ? 4 : 20; };
  const WholeCrowd rare({"", 0, size, [](double m) { return m - 4; }}, 0.105, false, random);
  CHECK(simulate(rare, 30, {0.1, 0.9}, random).broken > 0.1);
  CHECK(simulate(rare, 125, {0.1, 0.9}, random).broken <= 0.1);
}

TEST_CASE("with sizes like patients', the promise fails too often only if the largest alone err" *
          doctest::test_suite("simulation")) {
  // Most have up to 7 samples, one in 14 has 8 to 12, and one in 52 has 18 to 20.
  const auto size = [](Random& dice) -> Index {
    const Index roll = dice.below(157);
    if (roll < 14) return roll < 3 ? 18 + roll : 8 + dice.below(5);
    return 1 + dice.below(4) + dice.below(4);
  };
  Random random(3);
  const auto broken = [&](double (*risk)(double), double max_error, Index groups) {
    const WholeCrowd all({"", 0, size, risk}, 1.05 * max_error, false, random);
    return simulate(all, groups, {max_error, 0.9}, random).broken;
  };
  CHECK(broken([](double m) { return m; }, 0.1, 125) <= 0.1);
  CHECK(broken([](double m) { return m >= 8 ? 1.0 : 0.0; }, 0.1, 125) <= 0.1);

  // One draw of 125 groups in five then holds no error at all, and looks like a faultless model's.
  const auto largest = [](double m) { return m >= 18 ? 1.0 : 0.0; };
  CHECK(broken(largest, 0.05, 125) > 0.1);
  CHECK(broken(largest, 0.05, 250) <= 0.1);
}

}  // namespace mvtta::test
