// --head checkpoint: jobs on a checkpoint's own classifier.
#include <doctest/doctest.h>

#include <iomanip>

#include "jobs/jobs.h"
#include "recipes/checkpoint_classes.h"
#include "support/toy_job.h"
#include "weights_tools/settings.h"
#include "weights_tools/weights_file.h"

namespace mvtta::test {
namespace {

// The toy data, with a split, and a checkpoint whose logits are of the classes c2, c0 and c1.
struct CheckpointJob : ToyJob {
  JobOptions options = {.settings = {.head = "checkpoint"}, .device = "cpu", .no_cache = true};
  FloatRows features = embedder.features(dataset.images);

  CheckpointJob() {
    std::string manifest = "sample,label,view,path,split\n";
    for (const std::string& row : rows)
      manifest += concat(row, ',', split_of(std::stol(row.substr(1))), '\n');
    options.data = folder.write("split.csv", manifest);
    fit_classifier();
    save({"c2", "c0", "c1"});
  }

  static const char* split_of(Index sample) {
    return sample < 15 ? "train" : (sample < 30 ? "val" : "test");
  }

  // Answers with the class whose mean m is nearest, by the logits m'x - m'm / 2.
  void fit_classifier() {
    const Index width = std::ssize(features.front());
    std::vector<float> means(3 * width), bias(3);
    for (const Sample& sample : dataset.samples) {
      for (Index d = 0; d < width; ++d)
        means[(sample.label + 1) % 3 * width + d] += features[sample.images[0]][d] / 15;
    }
    for (Index i = 0; i < 3 * width; ++i) bias[i / width] -= means[i] * means[i] / 2;
    weights.classes = 3;
    weights.tensors["fc.weight"] = Tensor({3, width}, means);
    weights.tensors["fc.bias"] = Tensor({3}, bias);
  }

  void save(const Names& class_names) {
    weights.class_names = class_names;
    options.weights = folder.path() / "tuned.safetensors";
    save_weights(options.weights, weights);
  }

  // The same model's logits as a table for `score`, by plain sums.
  fs::path write_logits() const {
    std::string table = "sample,label,view,path,split,logit:c2,logit:c0,logit:c1\n";
    for (Index i = 0; i < std::ssize(rows); ++i) {
      table += concat(rows[i], ',', split_of(std::stol(rows[i].substr(1))));
      for (Index k = 0; k < 3; ++k) {
        const std::span<const float> w = weights.tensors.at("fc.weight").row(k);
        const double bias = weights.tensors.at("fc.bias")[k];
        table += concat(',', std::setprecision(12),
                        std::inner_product(w.begin(), w.end(), features[i].begin(), bias));
      }
      table += '\n';
    }
    return folder.write("logits.csv", table);
  }
};

bool has_note(const Results& results, const std::string& text) {
  return joined(results.notes()).find(text) != std::string::npos;
}

// The classes that data with these labels gets from a checkpoint, or from the text of a file.
Names classes_for(const Names& labels, Index logits, const Names& class_names,
                  const std::string& text = "") {
  const TemporaryFolder folder;
  Catalog data = {{.classes = labels, .views = {"front"}}};
  take_checkpoint_classes(data, {.classes = logits, .class_names = class_names},
                          text.empty() ? "" : folder.write("classes.txt", text));
  return data.classes;
}

}  // namespace

TEST_CASE("a checkpoint's own head gives what `score` gives on its logits, also once it is saved") {
  CheckpointJob job;
  for (const char* recipe : {"paper", "adaptive"}) {
    JobOptions options = job.options;
    options.settings.recipe = recipe;
    options.settings.metrics = {"entropy"};
    const Results scored = job::score({.data = job.write_logits(), .settings = {.recipe = recipe}});
    options.out = job.folder.path() / recipe;
    const Results run = job::run(options);
    options.model = std::exchange(options.out, "");
    job::select(options);
    const Results evaluated = job::evaluate(options);
    CHECK(run.set.classes == Names{"c2", "c0", "c1"});
    CHECK((run.test_samples_unseen && evaluated.test_samples_unseen));
    CHECK(!has_note(run, "another order"));

    Predictor predictor = job::predict(options);
    const Decisions& expected = scored.overall.policy(run.headline).decisions;
    for (Index i = 0; i < std::ssize(expected); ++i) {
      const auto probability = doctest::Approx(expected[i].probability).epsilon(1e-3);
      CHECK(run.overall.policy(run.headline).decisions[i].probability == probability);
      CHECK(evaluated.overall.policy(run.headline).decisions[i].views == expected[i].views);
      GivenViews views;
      for (Index view = 0; view < 3; ++view) {
        const ImageFile* image = job.dataset.image(expected[i].sample, view);
        views[job.dataset.views[view]] = {image != nullptr ? image->path : ""};
      }
      const Answer answer = predictor.give(views);
      CHECK(answer.label == run.set.classes[expected[i].answer]);
      CHECK(answer.probability == probability);
    }
  }
}

TEST_CASE_FIXTURE(CheckpointJob, "a checkpoint's own head says what it cannot know or do") {
  options.data = folder.path() / "manifest.csv";
  save({});
  const Results results = job::run(options);
  CHECK(!results.test_samples_unseen);
  CHECK(has_note(results, "may have been trained on them"));
  CHECK(has_note(results, "(mcd) is off"));
  CHECK(has_note(results, "in this order: c0, c1, c2"));
  CHECK(has_note(results, "another order"));
  CHECK(paper_metrics_in(results.overall) == Names{"entropy", "nll", "brier", "odin", "gradnorm"});
  options.settings.metric = "mcd";
  CHECK(fails_with("is off", [&] { job::run(options); }));
  options.settings = {.finetune = "all", .head = "checkpoint"};
  CHECK(fails_with("trains nothing", [&] { job::run(options); }));
}

TEST_CASE("the classes of a checkpoint's logits are matched to the data's by name") {
  const Names pets = {"cat", "dog"};
  CHECK(classes_for(pets, 3, {"Dog", "fox", "cat"}) == Names{"Dog", "fox", "cat"});
  CHECK(classes_for(pets, 2, {"a", "b"}, "\xEF\xBB\xBF dog\r\ncat \r\n\r\n") ==
        Names{"dog", "cat"});
  CHECK(classes_for(pets, 2, {"LABEL_0", "LABEL_1"}) == pets);
  CHECK(classes_for(pets, 1, {}) == pets);
  CHECK(classes_for(pets, 1, {"cat"}) == Names{"dog", "cat"});
  CHECK(classes_for(pets, 4, {"crane", "cat", "crane", "dog"})[2] == "crane (logit 2)");

  CHECK(fails_with("the data has the class \"dog\"", [&] { classes_for(pets, 2, {"cat", "x"}); }));
  CHECK(fails_with("for 2 logits", [&] { classes_for(pets, 3, {"cat", "dog", "Cat"}); }));
  CHECK(fails_with("names 3 classes", [&] { classes_for(pets, 2, {}, "class\ncat\ndog\n"); }));
  CHECK(fails_with("the data has 2 classes", [&] { classes_for(pets, 1000, {}); }));
  CHECK(fails_with("no classifier", [&] { classes_for(pets, 0, {}); }));
  CHECK(fails_with("UTF-8", [&] { classes_for(pets, 2, {}, "\xFF\xFEz"); }));

  Catalog data;
  const Weights old_file = {.may_have_other_names = true};
  CHECK(fails_with("names are not known", [&] { take_checkpoint_classes(data, old_file, ""); }));
}

TEST_CASE("config.json names the classes by their numbers, and the names leave the hash alone") {
  const TemporaryFolder folder;
  Weights weights = seeded_weights(parse_backbone("resnet50"), /*tiny=*/true, 1);
  const std::string hash = hash_weights(weights);
  std::string entries;
  for (Index k = 11; k >= 0; --k) entries += concat('"', k, R"(": "n)", k, k > 0 ? "\"," : "\"");
  folder.write("config.json", R"({"id2label": {)" + entries + "}}");
  apply_configuration(folder.path(), weights);
  CHECK((weights.class_names.at(2) == "n2" && weights.class_names.at(10) == "n10"));
  CHECK(hash_weights(weights) == hash);
  folder.write("config.json", R"({"label_names": ["b", "a"]})");
  apply_configuration(folder.path(), weights);
  CHECK(weights.class_names == Names{"b", "a"});
}

}  // namespace mvtta::test
