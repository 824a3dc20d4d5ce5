#include "recipes/paper.h"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "method/evaluation/baselines.h"
#include "support/examples.h"

using namespace mvtta;
using namespace mvtta::test;
using doctest::Approx;
using Views = std::vector<Index>;

namespace {

// Logits for two classes, of which the first has probability p.
std::vector<double> first_class(double p) { return {std::log(p), std::log(1 - p)}; }

void add(Example& example, Index label, const std::vector<double>& probabilities) {
  std::vector<std::vector<double>> views;
  views.reserve(probabilities.size());
  for (const double p : probabilities)
    views.push_back(p < 0 ? std::vector<double>() : first_class(p));
  example.add(label, views);
}

constexpr double kMissing = -1;

Gate entropy_gate(Ranking ranking, double tau = 0) {
  Gate gate;
  gate.metric = "entropy";
  gate.ranking = std::move(ranking);
  gate.tau = tau;
  return gate;
}

}  // namespace

TEST_CASE("Stage 1: a tie goes to the first view, and a missing view is no candidate") {
  Example example(2, 4);
  add(example, 0, {0.99, 0.6, 0.9, 0.9});
  add(example, 0, {0.99, kMissing, kMissing, 0.5});
  add(example, 1, {0.99, kMissing, kMissing, kMissing});
  const Votes votes = count_votes(example.set, {0, 1, 2}, example.entropies());
  CHECK(votes == Votes{{0, 1, 1}, {0, 0, 0}});
}

TEST_CASE("Stage 1: a class without votes follows the votes of all classes") {
  CHECK(rank_views({{1, 0, 1}, {0, 0, 0}, {0, 3, 1}}) == Ranking{{1, 3, 2}, {2, 3, 1}, {2, 3, 1}});
}

TEST_CASE("Stage 2 takes the predicted class's best view that exists") {
  Example example(2, 3);
  add(example, 1, {0.6, 0.9, 0.1});
  add(example, 1, {0.6, 0.9, kMissing});
  add(example, 1, {0.6, kMissing, kMissing});
  const Gate gate = entropy_gate({{2, 1}, {1, 2}});
  const Decisions got = replay(gate, example.outputs(), Subset{0, 1, 2});
  CHECK(got[0].views == Views{0, 2});
  CHECK(got[1].views == Views{0, 1});
  CHECK(got[2].views == Views{0});
  CHECK(answers(got) == Views{1, 0, 0});
  CHECK(got[0].probability == Approx(0.65));
}

TEST_CASE("Stage 2 opens above tau, and the notebooks' variants differ as they say") {
  Example example(2, 3);
  add(example, 0, {0.6, 0.3, 0.9});
  const std::vector<double> u = example.entropies();
  const auto decided = [&](double tau, Gate gate = {}) {
    gate.metric = "entropy";
    gate.ranking = {{1, 2}, {1, 2}};
    gate.tau = tau;
    return replay(gate, example.outputs(), 0);
  };
  Gate inclusive;
  inclusive.inclusive = true;
  CHECK(decided(u[0]).label_probability == Approx(0.6));
  CHECK(decided(u[0], inclusive).label_probability == Approx(0.45));
  CHECK(decided(0, notebook_gates()[0]).label_probability == Approx(0.3));
  CHECK(decided(0, notebook_gates()[0]).views == Views{0, 1});
  CHECK(decided(0, notebook_gates()[1]).views == Views{0, 1, 2});
}

TEST_CASE("the baselines") {
  Example example(2, 3);
  add(example, 0, {0.4, 0.3, 0.9});
  add(example, 0, {0.4, 0.7, 0.7});
  add(example, 1, {0.4, kMissing, kMissing});
  const Outputs outputs = example.outputs();
  const Subset all = {0, 1, 2};
  const auto check = [&](const Decisions& decisions, double right, double views) {
    CHECK(score(example.set, decisions).accuracy == Approx(right / 3));
    CHECK(score(example.set, decisions).mean_views == Approx(views / 3));
  };
  check(single_view(outputs, all), 1, 3);
  check(random_view(outputs, all), 2.5, 5);
  check(all_views(outputs, all), 3, 7);
  check(fixed_pair(outputs, all, {1, 2}), 2, 5);
  check(oracle_pair(outputs, all), 3, 5);
  CHECK(rank_pairs(outputs, all) == Views{2, 1});
}

TEST_CASE("the oracle is right wherever single view or any pair is") {
  for (Index seed = 0; seed < 10; ++seed) {
    const Example example = random_example(seed);
    for (const Index sample : all_samples(example.set)) {
      const auto right = [&](const auto& policy) {
        return score(example.set, policy).accuracy > 0;
      };
      const Outputs outputs = example.outputs();
      CHECK(right(oracle_pair(outputs, {sample})) ==
            (right(single_view(outputs, {sample})) || right(random_view(outputs, {sample}))));
    }
  }
}

// The numbers of "A worked example" in REFERENCE.md.
TEST_CASE("the worked example") {
  Example example(2, 3);  // mug and bowl; front, side and top
  add(example, 0, {0.6, 0.9, 0.7});
  add(example, 0, {0.7, 0.8, 0.6});
  add(example, 1, {0.4, 0.4, 0.1});
  add(example, 0, {0.45, 0.9, 0.75});
  add(example, 1, {0.3, 0.5, 0.8});
  add(example, 1, {0.1, 0.5, 0.2});
  add(example, 1, {0.6, 0.2, 0.1});
  add(example, 0, {0.8, 0.9, 0.5});
  const Split split = {{0, 1, 2}, {3, 4, 5}, {6, 7}};

  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  const std::vector<std::pair<double, double>> entropies = {
      {0.9, 0.325}, {0.8, 0.5}, {0.7, 0.611}, {0.6, 0.673}, {0.45, 0.688}};
  for (const auto& [p, value] : entropies) CHECK(rounded(entropy(first_class(p))) == value);

  const Gate chosen = choose_gate(example.outputs(), split, "entropy");
  CHECK(chosen.votes == Votes{{2, 0}, {0, 1}});
  std::vector<double> right;
  for (const SweepPoint& point : sweep_tau(chosen, example.outputs(), split.validation)) {
    right.push_back(std::round(point.accuracy * 3));
  }
  CHECK(right == std::vector<double>{2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 2});
  CHECK(rounded(chosen.tau) == 0.652);

  const Decisions test = replay(chosen, example.outputs(), split.test);
  CHECK(test[0].views == Views{0, 1});
  CHECK(rounded(test[0].probability) == 0.6);
  CHECK(answers(test) == Views{1, 0});
  CHECK(score(example.set, test).mean_views == 1.5);
}

TEST_CASE("an infinite tau, and the sweep's last point, are single view") {
  for (Index seed = 0; seed < 10; ++seed) {
    const Example example = random_example(seed);
    const Subset all = all_samples(example.set);
    const std::vector<double> u = example.entropies();
    const Gate gate = entropy_gate(rank_views(count_votes(example.set, all, u)),
                                   std::numeric_limits<double>::infinity());
    const Decisions single = single_view(example.outputs(), all);
    CHECK(answers(replay(gate, example.outputs(), all)) == answers(single));
    const SweepPoint last = sweep_tau(gate, example.outputs(), all).back();
    CHECK(last.accuracy == score(example.set, single).accuracy);
    CHECK(last.mean_views == 1);
  }
}

TEST_CASE("each point of a sweep is the gate at that tau") {
  const Example example = random_example(3);
  const Subset all = all_samples(example.set);
  const std::vector<double> u = example.entropies();
  Gate gate = entropy_gate(rank_views(count_votes(example.set, all, u)));
  for (const SweepPoint& point : sweep_tau(gate, example.outputs(), all)) {
    gate.tau = point.tau;
    const Score direct = score(example.set, replay(gate, example.outputs(), all));
    CHECK(point.accuracy == direct.accuracy);
    CHECK(point.mean_views == direct.mean_views);
  }
}

TEST_CASE("neither test labels nor unscored images change a decision") {
  for (Index seed = 0; seed < 10; ++seed) {
    Example example = random_example(seed);
    const Split split = holdout_split(example.set, seed);
    const auto decisions = [&](const std::vector<double>& u) {
      const Outputs outputs = {example.set, example.logits, {{"entropy", u}}};
      const Selection selection =
          select_views(outputs, split, {.metrics = {"entropy"}, .metric = "entropy"});
      std::vector<std::pair<Index, Views>> all;
      for (const PolicyResult& policy :
           evaluate_on_test_samples(outputs, split, selection).policies) {
        if (policy.name == "oracle_pair") continue;
        for (const Decision& each : policy.decisions) all.emplace_back(each.answer, each.views);
      }
      return all;
    };
    const std::vector<double> whole = example.entropies();
    const auto before = decisions(whole);
    std::vector<double> needed(whole.size(), -1);
    for (const Index image : images_to_score(example.set, split)) needed[image] = whole[image];
    for (const Index sample : split.test) example.set.samples[sample].label = 0;
    CHECK(decisions(needed) == before);
  }
}

TEST_CASE("pooled folds count every sample once") {
  const Example example = random_example(5);
  const Outputs outputs = example.outputs();
  std::vector<Evaluation> folds;
  for (const Split& split : fold_splits(example.set, 4, 0)) {
    const Selection selection =
        select_views(outputs, split, {.metrics = {"entropy"}, .metric = "entropy"});
    folds.push_back(evaluate_on_test_samples(outputs, split, selection));
  }
  Results results = {example.set};
  results.set_evaluations(folds);
  double right = 0;
  for (const Evaluation& fold : results.folds)
    right += fold.policy("entropy").accuracy * fold.samples.test;
  const Evaluation& all = results.overall;
  CHECK(all.samples.test == std::ssize(example.set.samples));
  CHECK(all.policy("entropy").accuracy == Approx(right / all.samples.test));
  CHECK(all.gates[0].test_sweep.back().accuracy == Approx(all.policy("single_view").accuracy));
}
