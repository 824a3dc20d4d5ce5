#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "core/threads.h"
#include "jobs/jobs.h"
#include "recipes/adaptive/price.h"
#include "recipes/uncertainty.h"
#include "report/results_json.h"
#include "support/toy_job.h"
#include "weights_tools/weights_file.h"

using namespace mvtta;
using namespace mvtta::test;
using doctest::Approx;

namespace {

const std::vector<Settings> kRecipes = {{.epochs = 3}, {.recipe = "adaptive"}};

// All that a policy says of its samples, with nothing that depends on their labels.
auto predictions(const Results& results) {
  std::vector<std::tuple<Index, double, std::vector<Index>>> all;
  for (const PolicyResult& policy : results.overall.policies) {
    if (policy.name == "oracle_pair") continue;
    for (const Decision& each : policy.decisions)
      all.emplace_back(each.answer, each.probability, each.views);
  }
  return all;
}

}  // namespace

TEST_CASE("the three steps, with the model saved between them, equal one run") {
  ToyJob job;
  for (Settings settings : kRecipes) {
    settings.metrics = metric_names();
    const Run whole = job.run(settings);
    CHECK(whole.results.overall.gates.size() == metric_names().size());

    Experiment first(job.dataset, job.embedder, holdout_split(job.dataset, 0),
                     new_model(job.dataset, job.embedder, whole.model.settings, ""));
    first.train();
    const fs::path folder = job.save(first.model);
    const auto resume = [&] {
      const Model model = read_model(folder);
      return std::make_unique<Experiment>(job.dataset, job.embedder,
                                          recall_split(job.dataset, model.split), model);
    };
    CHECK(fails_with("mvtta select", [&] { resume()->evaluate(); }));
    const auto second = resume();
    second->select();
    update_model(folder, second->model);
    CHECK(results_json(job.results_of(*resume())) == results_json(whole.results));
  }
}

TEST_CASE("changing the test labels changes no prediction") {
  for (const Settings& settings : kRecipes) {
    ToyJob job;
    const Split split = holdout_split(job.dataset, 0);
    const Results before = job.run(settings, split).results;
    for (const Index i : split.test)
      job.dataset.samples[i].label = (job.dataset.samples[i].label + 1) % 3;
    const Results after = job.run(settings, split).results;
    CHECK(predictions(after) == predictions(before));
    CHECK(after.overall.policies[0].decisions[0].label_probability !=
          before.overall.policies[0].decisions[0].label_probability);
  }
}

TEST_CASE("the order of the rows and the number of threads change nothing, and the seed does") {
  for (Settings settings : kRecipes) {
    ToyJob job;
    set_thread_count(1);
    const std::string before = results_json(job.run(settings).results);
    std::vector<std::string> rest(job.rows.begin() + 3,
                                  job.rows.end());  // three fix the views' order
    Random(1).shuffle(rest);
    std::ranges::copy(rest, job.rows.begin() + 3);
    job.load();
    set_thread_count(3);
    const Results after = job.run(settings).results;
    set_thread_count(0);
    CHECK(results_json(after) == before);
    settings.seed = 1;
    CHECK(predictions(job.run(settings).results) != predictions(after));
  }
}

TEST_CASE("each feature is computed once, and ODIN only where its score is used") {
  ToyJob job;
  job.run({.epochs = 1, .metrics = {"odin"}});
  const Index scored = std::ssize(images_to_score(job.dataset, holdout_split(job.dataset, 0)));
  CHECK(scored < std::ssize(job.rows));
  CHECK(job.embedder.computed() == std::ssize(job.rows) + scored);
}

TEST_CASE("MC dropout repeats for a seed, differs between seeds, and is entropy at rate 0") {
  const auto backend = open_backend("cpu", Precision::kStrict);
  const Tensor features = Random(1).tensor({1, 12}, -4, 4);
  Head head = paper_head(12, 3, 0);
  const auto value = [&](const std::string& metric, Index seed) {
    HeadRunner runner(*backend, head);
    const Matrix z = runner.logits({features.values()});
    return measure_uncertainty(*find_metric(metric), {runner, {features.values()}, {z[0]}},
                               seed)[0];
  };
  CHECK(value("mcd", 1) == value("mcd", 1));
  CHECK(value("mcd", 1) != value("mcd", 2));
  head.dropout = 1e-9F;  // still through the dropout layers
  CHECK(value("mcd", 1) == Approx(value("entropy", 1)).epsilon(1e-7));
}

TEST_CASE("by default the paper's head goes on until it fits, and stated epochs are obeyed") {
  ToyJob job;
  const std::vector<Epoch> training = job.run({}).results.overall.training;
  REQUIRE(training.size() > 10);  // of two steps each
  CHECK(training[9].loss > 0.5);
  CHECK(training.back().loss < std::log(3.0) / 4);
  CHECK(training[training.size() - 2].loss >= std::log(3.0) / 4);
  CHECK(job.run({.epochs = 2}).results.overall.training.size() == 2);
}

TEST_CASE("the choice of metrics") {
  const auto settled = [](Settings settings, bool with_odin = false) {
    settings.settle_metrics({"entropy", "nll", "odin"}, with_odin ? Names() : Names{"odin"});
    return std::pair(settings.metrics, settings.metric);
  };
  CHECK(settled({}) == std::pair(Names{"entropy", "nll"}, std::string("entropy")));
  CHECK(settled({}, true).first == Names{"entropy", "nll", "odin"});
  CHECK(settled({.metric = "odin"}).first == Names{"entropy", "nll", "odin"});
  CHECK(settled({.metrics = {"odin", "nll", "odin"}}) ==
        std::pair(Names{"nll", "odin"}, std::string("odin")));
  CHECK(fails_with("choose from entropy, nll, odin", [&] { settled({.metrics = {"mcd"}}); }));
}

TEST_CASE("the audit starts from the figures of a run, and tau on test labels is the paper's") {
  ToyJob job;
  const fs::path weights = job.folder.path() / "tiny.safetensors";
  save_weights(weights, job.weights);
  const JobOptions options = {.data = job.folder.path(),
                              .settings = {.epochs = 3},
                              .folds = 3,
                              .weights = weights,
                              .device = "cpu",
                              .no_cache = true};
  const Evaluation all = job::run(options).overall;
  const std::vector<AuditRow> rows = job::audit(options);
  const auto row = [&](const std::string& change, const std::string& figure) {
    const auto found = std::ranges::find_if(rows, [&](const AuditRow& each) {
      return each.change.starts_with(change) && each.figure == figure;
    });
    REQUIRE(found != rows.end());
    return *found;
  };
  CHECK(row("tau", "Int. TTA").accuracy == Approx(paper_protocol_accuracy(all)));
  CHECK(row("BGR", "Single view").before == Approx(all.policy("single_view").accuracy));
  CHECK(row("random", "Random view").before == Approx(all.policy("random_view").accuracy));
  CHECK(row("NLL", "NLL").before == Approx(all.policy("nll").accuracy));
  CHECK(row("NLL", "NLL, lowest tau").before == Approx(all.gates[1].lowest_tau_accuracy));
  CHECK(row("NLL", "NLL").source == "inferred");
}

TEST_CASE("a target accuracy that is out of reach is reported as such") {
  ToyJob job;
  for (Index i = 0; i < 45; ++i) job.dataset.samples[i].label = i / 15;  // which no image shows
  const Evaluation missed =
      job.run({.recipe = "adaptive", .target_accuracy = 0.99}).results.overall;
  CHECK(missed.target_reachable == false);
  REQUIRE(missed.notes.size() == 1);
  CHECK(missed.notes[0].find("99% is unreachable") != std::string::npos);
  const Evaluation met = job.run({.recipe = "adaptive", .target_accuracy = 0.01}).results.overall;
  CHECK(met.target_reachable == true);
  CHECK(met.policy("adaptive").mean_views == 1);
}

TEST_CASE("costs and budgets are checked") {
  const auto costs = [](const Names& given, double budget = 0) {
    return view_costs({.budget = budget, .view_costs = given}, {"a", "b=c"});
  };
  CHECK(costs({"b=c=2.5"}) == std::vector{1.0, 2.5});
  for (const std::string wrong : {"a", "a=", "a=0", "a=-1", "a=2x", "a=nan", "z=2"}) {
    CHECK(fails_with("expected VIEW=COST", [&] { costs({wrong}); }));
  }
  CHECK(fails_with("at least 2", [&] { costs({"a=2"}, 1.5); }));
  CHECK(fails_with("need --recipe adaptive",
                   [] { find_recipe("paper").check_settings({.budget = 2}, {"a"}); }));
}
