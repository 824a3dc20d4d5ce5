#include "recipes/fine_tuning.h"

#include <doctest/doctest.h>

#include <fstream>

#include "features/row_cache.h"
#include "predict/predictor.h"
#include "support/toy_job.h"
#include "weights_tools/fingerprint.h"

namespace mvtta {
namespace {

// Stands in for a kill: its programs fail after so many runs.
struct DyingBackend : Backend {
  struct Dying : Program {
    Dying(std::unique_ptr<Program> inner, Index& runs) : inner(std::move(inner)), runs(runs) {}
    void write(Value value, std::span<const std::byte> data) override { inner->write(value, data); }
    void read(Value value, std::span<float> result) override { inner->read(value, result); }
    void run() override {
      if (runs-- == 0) fail("killed");
      inner->run();
    }
    std::unique_ptr<Program> inner;
    Index& runs;
  };

  std::string name() const override { return cpu->name(); }
  Index preferred_batch() const override { return 4; }
  std::unique_ptr<Program> compile(const Graph& graph, bool reuse) override {
    return std::make_unique<Dying>(cpu->compile(graph, reuse), runs_left);
  }

  std::unique_ptr<Backend> cpu = open_backend("cpu", Precision::kStrict);
  Index runs_left = -1;
};

}  // namespace

TEST_CASE("fine-tuning resumes after its last whole epoch, and starts again if that is damaged") {
  test::ToyJob job;
  DyingBackend backend;
  const fs::path cache = job.folder.path() / "cache";
  const Head head = paper_head(feature_count(job.weights), 3, 0);
  const auto tune = [&](const fs::path& folder) {
    return fine_tune(Embedder(backend, job.weights, {folder}), head,
                     std::span(job.dataset.images).first(6), {0, 0, 0, 1, 1, 2},
                     {.finetune = "last-stage", .finetune_epochs = 3});
  };
  const auto check_result = [&, expected = hash_tensors(tune("").backbone)](Index resumed_epochs) {
    const FineTuned tuned = tune(cache);
    CHECK(tuned.resumed_epochs == resumed_epochs);
    CHECK(hash_tensors(tuned.backbone) == expected);
  };
  backend.runs_left = 2;  // an epoch is one step
  CHECK(test::fails_with("killed", [&] { tune(cache); }));
  check_result(2);
  check_result(3);

  const fs::path file = list_cache(cache).begin()->second.files.at(0);
  std::fstream(file, std::ios::in | std::ios::out).seekp(-9, std::ios::end) << "damage";
  check_result(0);
}

TEST_CASE("a fine-tuned model is saved with its backbone, and answers as it did in training") {
  test::ToyJob job;
  for (const std::string recipe : {"paper", "adaptive"}) {
    const test::Run run =
        job.run({.recipe = recipe, .epochs = 2, .finetune = "all", .finetune_epochs = 1});
    const Model saved = read_model(job.save(run.model));
    REQUIRE(saved.backbone.contains("conv1.weight"));
    CHECK(saved.settings.finetune == "all");

    const auto answer = [&](const Model& model) {
      Predictor predictor(job.backend, model, job.weights);
      return predictor.give({{"front", {job.path(0, 0)}}}).probability;
    };
    Model frozen = saved;
    frozen.backbone.clear();
    CHECK(answer(saved) == answer(run.model));
    CHECK(answer(saved) != answer(frozen));
  }
}

}  // namespace mvtta
