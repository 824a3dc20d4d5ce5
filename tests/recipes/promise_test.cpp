// The promised error rate through the recipes. There the samples that certify have also set tau or
// the calibration, and out-of-fold heads stand in for the saved ones, so only simulation can tell.
#include "recipes/promise.h"

#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "method/promise/selective.h"
#include "predict/predictor.h"
#include "report/results_json.h"
#include "report/summary.h"
#include "support/toy_job.h"

namespace mvtta::test {
namespace {

// Features in which a class raises its own feature, among noise that a group's samples share.
struct NoisyGroups : FeatureSource {
  static constexpr Index kClasses = 3;
  static constexpr Index kWidth = 12;
  Dataset data;
  std::vector<std::vector<float>> rows;
  std::shared_ptr<Backend> device = open_backend("cpu", Precision::kStrict);

  NoisyGroups(Index groups, Index largest, Random& random) {
    data.classes = {"a", "b", "c"};
    data.views = {"front", "side", "top"};
    const auto noise = [&] { return random.uniform(-1, 1) + random.uniform(-1, 1); };
    for (Index group = 0; group < groups; ++group) {
      data.groups.push_back(concat(group));
      const Index label = random.below(kClasses);
      std::vector<float> shared(kWidth);
      for (Index d = 0; d < kWidth; ++d) shared[d] = 0.9 * noise() + 1.7 * (d == label);
      for (Index i = random.below(largest); i >= 0; --i) {
        const Index row = std::ssize(rows);
        data.samples.push_back({concat(row), label, group, {row, row + 1, row + 2}});
        for (Index view = 0; view < 3; ++view) {
          for (float& value : rows.emplace_back(shared)) value += 0.6 * noise();
        }
      }
    }
    data.images.resize(rows.size());
  }

  FeatureRows features_of(const std::vector<ImageFile>&, const std::vector<Index>& some) override {
    FeatureRows found;
    for (const Index image : some) found.emplace_back(rows[image]);
    return found;
  }
  Embedder* backbone() override { return nullptr; }
  Backend& backend() const override { return *device; }

  // The samples of the groups from `first` up to `end`.
  Subset of_groups(Index first, Index end) const {
    Subset samples = all_samples(data);
    std::erase_if(samples, [&](Index i) {
      return data.samples[i].group < first || data.samples[i].group >= end;
    });
    return samples;
  }

  // The first features serve as the logits of a model from elsewhere.
  Outputs as_logits() const {
    Outputs outputs = {data, Matrix::zeros(0, kClasses)};
    for (const std::vector<float>& row : rows) {
      outputs.logits.append(widen(std::span(row).first(kClasses)));
      outputs.uncertainties["entropy"].push_back(
          find_metric("entropy")->uncertainty(outputs.logits[outputs.logits.rows - 1], {}));
    }
    return outputs;
  }
};

Settings promising(const std::string& recipe, double max_error) {
  Settings settings = {.recipe = recipe, .metrics = {"entropy"}, .metric = "entropy"};
  settings.max_error = max_error;
  return settings;
}

}  // namespace

TEST_CASE("with heads that are trained on the same groups, the promise holds on new groups" *
          doctest::test_suite("simulation")) {
  constexpr Index kDraws = 60;
  constexpr Index kKnown = 150;  // groups, beside the new ones that measure the true error
  constexpr Index kAll = 2000;
  Settings settings = promising("paper", 0.1);
  settings.unknown_rate = 0;
  Index largest = 1;
  SUBCASE("out of fold, on lone samples") { settings.recipe = "adaptive"; }
  SUBCASE("out of fold, on groups") {
    settings.recipe = "adaptive";
    largest = 4;
  }
  SUBCASE("on the samples that chose tau") {}
  const Recipe& recipe = find_recipe(settings.recipe);
  Random random(3);
  double broken = 0;
  double answered = 0;
  for (Index draw = 0; draw < kDraws; ++draw) {
    NoisyGroups world(kAll, largest, random);
    const Split split = {world.of_groups(0, 30), world.of_groups(30, kKnown),
                         world.of_groups(kKnown, kAll)};
    Experiment experiment(world.data, world, split, new_model(world.data, world, settings, ""));
    Selection selection;
    if (recipe.has_policy()) {
      recipe.train(experiment);
      selection = recipe.select(experiment);
    }
    const Outputs outputs =
        recipe.has_policy() ? Outputs{world.data, experiment.logits_of(split)} : world.as_logits();
    if (!recipe.has_policy()) {
      selection = select_views(outputs, split, settings);
      add_promise(selection, outputs, split.validation, settings, /*trained_here=*/false);
    }
    Tally tally;
    for (const Decision& future : replay(*selection.deferring, outputs, split.test))
      tally += future.deferred ? Tally{1} : Tally{1, 1, is_right(world.data, future) ? 0.0 : 1.0};
    broken += (tally.error() > settings.max_error) / double{kDraws};
    answered += tally.answered_share() / kDraws;
  }
  CHECK(broken <= 0.1);
  CHECK(answered > 0.2);
}

TEST_CASE("a model from elsewhere is not certified on samples that it may have been trained on") {
  Random random(4);
  NoisyGroups world(600, 1, random);
  const Split split = {world.of_groups(0, 100), world.of_groups(100, 500),
                       world.of_groups(500, 600)};
  for (const std::string& recipe : recipe_names()) {
    for (const GivenSplit mark : {GivenSplit::kVal, GivenSplit::kTrain}) {
      for (const Index i : split.train) world.data.samples[i].split = GivenSplit::kTrain;
      for (const Index i : split.validation) world.data.samples[i].split = mark;
      const Evaluation found =
          find_recipe(recipe).score(world.as_logits(), split, promising(recipe, 0.2));
      CHECK(found.selective->certified() == (mark == GivenSplit::kVal));
    }
  }
}

TEST_CASE("saved heads are not certified by the better heads that more data would give") {
  Random random(5);
  NoisyGroups world(600, 1, random);
  const Split few = {world.of_groups(0, 15), world.of_groups(15, 20)};
  const Split many = {world.of_groups(0, 500), world.of_groups(500, 600)};
  Experiment first(world.data, world, few,
                   new_model(world.data, world, promising("adaptive", 0.2), ""));
  const Recipe& recipe = find_recipe("adaptive");
  recipe.train(first);
  const auto select_on = [&](const Split& split) {
    Experiment later(world.data, world, split, first.model);
    recipe.select(later);
  };
  CHECK_NOTHROW(select_on(few));
  CHECK(fails_with("--max-error cannot be tested", [&] { select_on(many); }));
  first.model.settings.max_error = 0;
  first.model.settings.target_accuracy = 0.8;
  CHECK(fails_with("--target-accuracy cannot be assured", [&] { select_on(many); }));
}

TEST_CASE("a saved model defers as the evaluation did, and the results count what it answered") {
  ToyJob job;
  Names decisions;
  for (const std::string& recipe : recipe_names()) {
    for (const double max_error : {0.01, 0.45}) {
      Settings settings = promising(recipe, max_error);
      settings.epochs = 1;
      const Run run = job.run(settings);
      const Evaluation& found = run.results.overall;
      Predictor predictor(job.backend, read_model(job.save(run.model)), job.weights);
      double answered = 0;
      for (const Decision& expected : found.selective->decisions) {
        GivenViews views;
        for (Index view = 0; view < 3; ++view) {
          const bool has = job.dataset.samples[expected.sample].has(view);
          views[job.dataset.views[view]] = {has ? job.path(expected.sample, view) : ""};
        }
        const Answer answer = predictor.give(views);
        CHECK(answer.decision == decision_word(found, expected));
        CHECK(answer.views_used == items_at(job.dataset.views, expected.views));
        answered += answer.decision == "answer";
        decisions.push_back(answer.decision.value());
      }
      const auto json = nlohmann::json::parse(results_json(run.results));
      CHECK(json["selective"]["answered"] == answered / found.samples.test);
      CHECK(json["selective"]["error"].is_null() == (answered == 0));
      CHECK((max_error > 0.01 || results_text(run.results).find(" would do") != std::string::npos));

      settings.max_error = 0;
      const auto plain = nlohmann::json::parse(results_json(job.run(settings).results));
      CHECK((plain["policies"] == json["policies"] && !plain.contains("selective")));
    }
  }
  CHECK((position_of("answer", decisions) >= 0 && position_of("defer", decisions) >= 0));
}

TEST_CASE("a promise is not carried over to a policy that it was not tested on") {
  ToyJob job;
  Settings settings = promising("paper", 0.45);
  settings.epochs = 1;
  settings.metrics = {"entropy", "nll"};
  const Model model = read_model(job.save(job.run(settings).model));
  for (const Settings& given : {Settings{.metric = "nll"}, {.metrics = {"nll"}}, {.tau = 0.5}})
    CHECK(fails_with("mvtta select", [&] { Model(model).use_metrics(given); }));
  CHECK_NOTHROW(Model(model).use_metrics({.metric = "entropy"}));

  for (const char* option : {"max_error", "confidence", "unknown_rate"}) {
    const fs::path folder = model_folder(job.save(model));
    auto json = nlohmann::json::parse(read_file(folder / "model.json"));
    json["options"][option] = 0.25;
    write_file(folder / "model.json", json.dump());
    CHECK(fails_with("was tested for", [&] { read_model(folder); }));
  }
}

}  // namespace mvtta::test
