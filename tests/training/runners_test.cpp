// Networks over streams of images, and training, on the CPU back end.
#include <doctest/doctest.h>

#include <algorithm>
#include <new>

#include "backends/cpu/cpu_backend.h"
#include "core/lists.h"
#include "core/random.h"
#include "support/files.h"
#include "training/fine_tuner.h"
#include "training/head_runner.h"

namespace mvtta {
namespace {

// Noise, which is brighter in the odd images.
ImageStream noise(Index count) {
  return {count, [](Index i, std::span<std::uint8_t> pixels) {
            Random random(i);
            for (std::uint8_t& byte : pixels) byte = random.below(128) + i % 2 * 128;
          }};
}

std::vector<float> all_features(Network& network, Index count) {
  std::vector<float> features;
  network.features(noise(count), [&](Index i, std::span<const float> row) {
    CHECK(i * row.size() == features.size());
    features.insert(features.end(), row.begin(), row.end());
  });
  return features;
}

// A device with room for only so many images at once.
struct SmallDevice : Backend {
  explicit SmallDevice(Index room) : room(room) {}
  std::string name() const override { return "small"; }
  Index preferred_batch() const override { return 16; }
  std::unique_ptr<Program> compile(const Graph& graph, bool reuse_memory) override {
    if (graph.nodes.back().shape[0] > room) throw std::bad_alloc();
    return cpu->compile(graph, reuse_memory);
  }

  Index room;
  std::unique_ptr<Backend> cpu = make_cpu_backend(Precision::kStrict);
};

}  // namespace

TEST_CASE("each row's dropout passes are a training step on copies of that row alone") {
  const auto backend = make_cpu_backend(Precision::kStrict);
  const Head head = paper_head(7, 3, 0);
  Graph graph;
  const Value copies = graph.input("features", {10, 7});
  const Value step = graph.constant(Tensor::filled({1}, 0));
  graph.outputs["logits"] = append_head(graph, copies, head, false, step, 5).logits;
  Session training(*backend, graph);

  const Tensor features = Random(1).tensor({70, 7}, -1, 1);  // more than one batch
  FeatureRows rows;
  for (Index i = 0; i < 70; ++i) rows.emplace_back(features.row(i));
  Index row = 0;
  HeadRunner(*backend, head).run_with_dropout(rows, 10, 5, [&](std::span<const float> passes) {
    std::vector<float> repeated;
    for (Index pass = 0; pass < 10; ++pass) append(repeated, features.row(row));
    training.write("features", repeated);
    training.run();
    CHECK(std::ranges::equal(passes, training.read("logits").values()));
    ++row;
  });
  CHECK(row == 70);
}

TEST_CASE("features do not depend on the batch, which shrinks to fit the device") {
  const Weights weights = seeded_weights(parse_backbone("resnet50"), true, 0);
  SmallDevice device(3);
  Network one_by_one(*device.cpu, weights, 1);
  Network in_threes(*device.cpu, weights, 3);
  Network shrinking(device, weights);
  const std::vector<float> expected = all_features(one_by_one, 11);
  CHECK(std::ssize(expected) == 11 * feature_count(weights));
  CHECK(all_features(in_threes, 11) == expected);
  CHECK(all_features(shrinking, 11) == expected);

  SmallDevice full(0);
  Network hopeless(full, weights);
  CHECK_THROWS_AS(all_features(hopeless, 5), std::bad_alloc);
}

TEST_CASE("weights that overflow give an error, and no features") {
  for (const Backbone backbone : kBackbones) {
    Weights weights = seeded_weights(backbone, true, 0);
    const auto [name, shape] = tensor_table(weights).front();
    weights.tensors[name] = Random(0).tensor(shape, -3e38, 3e38);
    for (const std::string& instructions : cpu_instruction_sets()) {
      for (const Precision precision : {Precision::kStrict, Precision::kFast}) {
        const auto backend = make_cpu_backend(precision, instructions);
        Network network(*backend, weights);
        INFO(backend->name(), " ", weights.backbone());
        CHECK(test::fails_with("a NaN or an infinity", [&] { all_features(network, 1); }));
      }
    }
  }
}

TEST_CASE("unused rows of a batch take no part in a training step") {
  const auto backend = make_cpu_backend(Precision::kStrict);
  const Tensor features = Random(0).tensor({2, 9}, -1, 1);
  const auto trained = [&](Index batch) {
    HeadTrainer trainer(*backend, initial_head({9, 8, 2}, 0.2F, 0), {.batch = batch});
    trainer.train_epoch({features.row(0), features.row(1)}, {0, 1});
    return trainer.head().tensors.at("head.0.weight");
  };
  CHECK(relative_error(trained(16).values(), trained(2).values()) == 0);
}

TEST_CASE("fine-tuning lowers the loss, keeps to its part, and resumes exactly") {
  const auto backend = make_cpu_backend(Precision::kStrict);
  const std::vector<Index> labels = {0, 1, 0, 1, 0, 1};
  for (const Architecture& tiny : tiny_architectures()) {
    Weights weights = seeded_weights(tiny, 0);
    weights.several_depths = tiny.name == "dinov2_s";
    INFO(tiny.name);
    const Head head = initial_head({feature_count(weights), 2}, 0, 0);
    FineTuner whole(*backend, weights, TunedPart::kAll, head, {.batch = 4});
    FineTuner last(*backend, weights, TunedPart::kLastStage, head, {.batch = 4});
    const std::string first_tensor = tensor_table(weights).front().first;
    CHECK(whole.backbone().contains(first_tensor));
    CHECK(!last.backbone().contains(first_tensor));

    const double first_loss = last.train_epoch(noise(6), labels);
    for (int epoch = 0; epoch < 6; ++epoch) last.train_epoch(noise(6), labels);
    FineTuner resumed(*backend, weights, TunedPart::kLastStage, head, {.batch = 4});
    resumed.restore(last.state());
    const double loss = last.train_epoch(noise(6), labels);
    CHECK(loss < first_loss);
    CHECK(resumed.train_epoch(noise(6), labels) == loss);
    REQUIRE(!last.backbone().empty());
    for (const auto& [name, tensor] : last.backbone()) {
      CHECK(relative_error(tensor.values(), weights.tensors.at(name).values()) > 0);
    }
  }
}

}  // namespace mvtta
