#include <doctest/doctest.h>

#include <cmath>

#include "features/measurements.h"
#include "formats/npy.h"
#include "jobs/jobs.h"
#include "support/toy_job.h"
#include "weights_tools/fingerprint.h"
#include "weights_tools/weights_file.h"

namespace mvtta::test {
namespace {

// The toy set, with a saved model and the options that make it answer.
struct AnsweringJob : ToyJob {
  JobOptions options = {.data = folder.path() / "manifest.csv",
                        .weights = folder.path() / "tiny.safetensors",
                        .device = "cpu",
                        .no_cache = true};

  void keep_model(const Settings& settings) {
    save_weights(options.weights, weights);
    identify_pictures(dataset.images);
    Model model = run(settings).model;
    model.weights.hash = hash_weights(weights);
    options.model = save(model);
  }

  // Gives the predictor all that the sample has, but for the views in `without`.
  Answer alone(Predictor& predictor, Index sample, const Names& without = {}) const {
    GivenViews views;
    for (Index view = 0; view < 3; ++view) {
      const bool has =
          dataset.samples[sample].has(view) && position_of(dataset.views[view], without) < 0;
      views[dataset.views[view]] = {has ? path(sample, view) : ""};
    }
    return predictor.give(views);
  }
};

void check_same_answer(const SampleAnswer& row, const Answer& expected) {
  const Answer& got = row.answer.value();
  CHECK(got.label == expected.label);
  CHECK(got.probability == doctest::Approx(expected.probability).epsilon(1e-5));
  CHECK(got.views_used == expected.views_used);
  CHECK(got.decision == expected.decision);
  CHECK(got.novelty.value_or(-1) == doctest::Approx(expected.novelty.value_or(-1)).epsilon(1e-4));
}

TEST_CASE_FIXTURE(AnsweringJob, "a data set gets the answers that its samples get one at a time") {
  const std::vector<Settings> cases = {{.metric = "entropy", .tau = -1},
                                       {.metric = "odin"},
                                       {.metric = "mcd"},
                                       {.recipe = "adaptive", .budget = 2},
                                       {.recipe = "adaptive", .tau = -1},
                                       {.recipe = "adaptive", .max_error = 0.4}};
  std::set<std::size_t> view_counts;
  for (const Settings& settings : cases) {
    keep_model(settings);
    Predictor predictor = job::predict(options);
    const std::vector<SampleAnswer> answers = job::predict_data(options);
    REQUIRE(answers.size() == 45);
    for (Index i = 0; i < 45; ++i) {
      CHECK(answers[i].sample == dataset.samples[i].name);
      check_same_answer(answers[i], alone(predictor, i));
      view_counts.insert(answers[i].answer->views_used.size());
    }
  }
  CHECK(view_counts.size() == 3);
}

TEST_CASE_FIXTURE(AnsweringJob,
                  "an image is read only if asked for, and a bad one is done without") {
  keep_model({.recipe = "adaptive", .tau = 1e9});
  folder.write("0_top.png", "not an image");
  fs::remove(path(3, 0));
  CHECK(job::predict_data(options)[0].errors.empty());

  options.settings.tau = -1;  // which takes every view
  Predictor predictor = job::predict(options);
  const std::vector<SampleAnswer> answers = job::predict_data(options);
  check_same_answer(answers[0], alone(predictor, 0, {"top"}));
  check_same_answer(answers[3], alone(predictor, 3, {"front"}));
  CHECK(answers[0].errors.at(0).find("0_top.png") != std::string::npos);
  CHECK(answers[3].answer->views_used == Names{"side", "top"});
  CHECK(answers[4].errors.empty());
}

TEST_CASE_FIXTURE(AnsweringJob,
                  "without its default view, a sample of the paper's recipe fails alone") {
  keep_model({.epochs = 1});
  options.data = folder.write("new.csv",
                              "path;View;sample;patient\n0_side.png;side;=a;1\n"
                              "3_front.png;FRONT;b;1\n3_top.png;below;b;1\n");
  const std::vector<SampleAnswer> answers = job::predict_data(options);
  CHECK(answers_csv({answers[0]}) ==
        "sample,label,probability,decision,novelty,views_used,given_label,error\n"
        "'=a,,,,,,,\"the default view, front, cannot be missing\"\n");
  CHECK(answers[1].answer.value().views_used == Names{"front"});
}

TEST_CASE_FIXTURE(AnsweringJob, "a row says which missing view makes a promise defer it") {
  keep_model({.recipe = "adaptive", .unknown_rate = 0, .max_error = 0.9});
  options.data = folder.write("new.csv",
                              "path,view,sample\n0_side.png,side,a\n0_front.png,front,b\n0_side."
                              "png,side,b\n0_top.png,top,b\n");
  const std::vector<SampleAnswer> answers = job::predict_data(options);
  CHECK(answers[0].decision() == "defer");
  CHECK(joined(answers[0].errors).find("lack the view front") != std::string::npos);
  CHECK(answers[1].errors.empty());
}

TEST_CASE_FIXTURE(AnsweringJob, "folders and patterns need no labels") {
  keep_model({.epochs = 1, .tau = -1});
  const Answer expected = job::predict_data(options)[0].answer.value();
  const auto first_row = [&](const std::string& root, const std::string& prefix) {
    for (Index view = 0; view < 3; ++view)
      folder.write(concat(root, '/', prefix, dataset.views[view], ".png"),
                   read_file(path(0, view)));
    options.data = folder.path() / root;
    const SampleAnswer row = job::predict_data(options).front();
    check_same_answer(row, expected);
    return row.sample + ' ' + row.given_label;
  };
  CHECK(first_row("one", "") == "one ");
  CHECK(first_row("plain", "7/") == "7 ");
  CHECK(first_row("labelled", "cup/7/") == "cup/7 cup");
  CHECK(first_row("deep", "a/b/c/7/") == "a/b/c/7 ");
  CHECK(fails_with("but the model has front", [&] { first_row("flat", "7_"); }));
  options.reading.pattern = "{sample}_{view}";
  CHECK(first_row("flat", "7_") == "7 ");
  options.reading.pattern = "{sample}";
  CHECK(job::predict_data(options).size() == 3);
  folder.write("flat/more/7_top.png", read_file(path(1, 0)));
  CHECK(job::predict_data(options).at(3).sample == "more/7_top");
}

TEST_CASE_FIXTURE(AnsweringJob, "a label in any row is its sample's, but two labels are refused") {
  keep_model({.epochs = 1});
  const std::string rows =
      "sample,view,path,label\n1,front,0_front.png,a\n1,top,0_top.png,\n"
      "2,front,0_front.png,\n2,top,0_top.png,b\n3,front,0_front.png,\n";
  options.data = folder.write("some.csv", rows);
  Names labels;
  for (const SampleAnswer& row : job::predict_data(options)) labels.push_back(row.given_label);
  CHECK(labels == Names{"a", "b", ""});
  folder.write("some.csv", rows + "2,side,0_side.png,a\n");
  CHECK(fails_with("two labels", [&] { job::predict_data(options); }));
}

TEST_CASE_FIXTURE(AnsweringJob,
                  "given features are answered over several rounds, and a NaN costs one row") {
  constexpr Index kSamples = 1500;
  Random random(3);
  std::vector<float> values;
  std::string manifest = "sample,label,view\n";
  for (Index row = 0; row < 2 * kSamples; ++row) {
    manifest += concat(row / 2, ",c", row / 2 % 2, row % 2 == 0 ? ",front\n" : ",side\n");
    for (Index column = 0; column < 2; ++column)
      values.push_back(random.below(1000) / 500.0F + (row / 2 % 2 == column));
  }
  JobOptions given = {.data = folder.write("listed.csv", manifest),
                      .reading = {.features = folder.path() / "features.npy"},
                      .settings = {.recipe = "adaptive"},
                      .device = "cpu",
                      .out = folder.path() / "run"};
  write_npy(given.reading.features, Tensor({2 * kSamples, 2}, values));
  const Results results = job::run(given);

  values[0] = values[2] = NAN;
  write_npy(given.reading.features, Tensor({2 * kSamples, 2}, values));
  given.model = std::exchange(given.out, "");
  const std::vector<SampleAnswer> answers = job::predict_data(given);
  CHECK(!answers[0].answer);
  CHECK(answers[0].errors.at(1).ends_with("row 1 has a NaN in column 0"));
  for (const Decision& expected : results.overall.policy("adaptive").decisions) {
    if (expected.sample == 0) continue;
    const Answer& got = answers[expected.sample].answer.value();
    CHECK(got.views_used == items_at(results.set.views, expected.views));
    CHECK(got.probability == doctest::Approx(expected.probability).epsilon(1e-5));
  }
}

TEST_CASE_FIXTURE(AnsweringJob, "the answers replace only earlier answers") {
  keep_model({.epochs = 1});
  const auto refuses = [&](const fs::path& file, const std::string& why) {
    options.out = file;
    const std::string before = read_file(file);
    return fails_with(why, [&] { job::predict_data(options); }) && read_file(file) == before;
  };
  options.out = folder.path() / "new" / "answers.csv";
  job::predict_data(options);
  options.settings.tau = -1;
  const std::string second = answers_csv(job::predict_data(options));
  CHECK(read_file(options.out) == second);

  const std::string manifest = std::exchange(
      options.data, folder.write("lost.csv", "sample,view,path\na,front,absent.png\n"));
  CHECK(refuses(options.out, "no sample can be answered"));
  options.data = manifest;
  CHECK(refuses(folder.write("new/answers.csv", second + "my remark\n"), "has been edited"));
  options.force = true;
  job::predict_data(options);
  CHECK(read_file(options.out) == second);
  for (const std::string& input :
       {manifest, path(0, 2), options.weights, options.model + "/model.json"})
    CHECK(refuses(input, "this command reads it"));
}

TEST_CASE_FIXTURE(AnsweringJob,
                  "a tau that is set by hand decides, and lasts until the next select") {
  keep_model({.epochs = 1, .metrics = {"entropy", "nll"}});
  const Results chosen = job::evaluate(options);
  options.settings.tau = -1;
  const Results by_hand = job::evaluate(options);
  CHECK(by_hand.overall.policy("entropy").mean_views == 2);
  CHECK(by_hand.overall.gates[1].tau == chosen.overall.gates[1].tau);
  CHECK(by_hand.options == Names{"--epochs 1", "--tau -1"});

  job::select(options);
  options.settings = {};
  CHECK(job::evaluate(options).options == by_hand.options);
  options.settings.metric = "nll";
  const Results other = job::evaluate(options);
  CHECK(other.options == chosen.options);
  CHECK(paper_metrics_in(other.overall) == Names{"nll"});
  options.settings = {};
  CHECK(job::select(options).selected().gates[0].tau == chosen.overall.gates[0].tau);
}

TEST_CASE_FIXTURE(AnsweringJob, "under the adaptive recipe tau is the price, and ends any goal") {
  keep_model({.recipe = "adaptive", .target_accuracy = 0.5});
  options.settings.tau = 1e9;
  const Results results = job::evaluate(options);
  CHECK(results.overall.policy("adaptive").mean_views == 1);
  CHECK(!results.overall.target_reachable);
  CHECK(results.options == Names{"--tau 1e+09"});
  options.settings.budget = 2;
  CHECK(fails_with("one or the other", [&] { job::select(options); }));
}

}  // namespace
}  // namespace mvtta::test
