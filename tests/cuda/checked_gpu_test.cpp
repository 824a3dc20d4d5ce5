// A GPU that passes the short self-test and then goes wrong on the job's own graph is caught.
#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "core/random.h"
#include "features/cache_folder.h"
#include "features/embedder.h"
#include "fresh_machine.h"
#include "graph/gradient.h"
#include "training/fine_tuner.h"
#include "training/head_runner.h"

namespace mvtta {
namespace {

using emulator::Call;

// A small residual network, with its gradient for the image. Between the two precisions it makes
// every kind of library call.
Graph small_network(Index batch, double gain = 1.7) {
  Graph graph;
  Random random(0);
  const auto conv = [&](Value x, Index outputs, Index size) {
    const double bound = gain / size / std::sqrt(graph[x].channels());
    const Value weight =
        graph.constant(random.tensor({outputs, graph[x].channels(), size, size}, -bound, bound));
    return layer::conv(graph, x, weight, graph.constant(random.tensor({outputs}, -1, 1)), 1,
                       size / 2);
  };
  const Value image = graph.input("image", {batch, 4, 4, 8});
  const Value x = layer::relu(graph, conv(conv(image, 8, 1), 128, 1));
  const Value narrow = layer::relu(graph, conv(x, 8, 1));
  const Value y = conv(layer::relu(graph, conv(narrow, 8, 3)), 128, 1);
  const Value features = layer::average_pool(graph, layer::relu(graph, layer::add(graph, y, x)));
  const Value predicted = graph.add(op::OneHotOfMax{}, {features}, graph[features].shape);
  const Value loss = layer::cross_entropy(graph, features, predicted);
  const Value seed = graph.constant(Tensor::filled({batch}, 1));
  graph.outputs = {{"features", features},
                   {"gradient", append_gradient(graph, loss, seed, {image})[0]}};
  return graph;
}

Tensors run_small_network(Backend& backend, Index batch = 5) {
  return Session(backend, small_network(batch))
      .evaluate({{"image", Random(1).tensor({batch, 4, 4, 8}, -2, 2)}});
}

const std::string kWrong = "does not compute as the CPU does";

TEST_CASE_FIXTURE(OnAFreshMachine, "a fault in any kind of library call is caught") {
  for (const Precision precision : {Precision::kStrict, Precision::kFast}) {
    const bool fast = precision == Precision::kFast;
    const auto backend = open_backend("cuda", precision);
    std::vector<Call> calls = {Call::kProduct, Call::kProductWithBias, Call::kProductWithRelu,
                               Call::kProductWithResidual, Call::kProductWithMask};
    append(calls, fast ? std::vector{Call::kFusedConvolution, Call::kConvolutionGradient,
                                     Call::kConvolution}
                       : std::vector{Call::kBatchedProduct});
    for (const Call call : calls) {
      INFO(backend->name(), ", call ", static_cast<int>(call));
      machine.fault = {call, fast ? 0.03F : 0.0003F};
      machine.faulty_calls = 0;
      if (call == Call::kConvolution) machine.libraries_decline = Machine::kFusedCalls;
      // Each has a size of its own, since cuDNN's plans are kept by size.
      const Index batch = 3 + static_cast<Index>(call);
      CHECK(test::fails_with(kWrong, [&] { run_small_network(*backend, batch); }));
      CHECK(machine.faulty_calls > 0);
    }
    machine = {};
    CHECK_NOTHROW(run_small_network(*backend));
  }
}

TEST_CASE_FIXTURE(OnAFreshMachine,
                  "errors too small for any one layer are caught in the features") {
  const auto backend = open_backend("cuda", Precision::kStrict);
  machine.fault = {Call::kProductWithResidual, 8e-5F};
  CHECK(test::fails_with("features is off", [&] { run_small_network(*backend); }));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "an overflow is reported as one, and earns no pass") {
  const auto backend = open_backend("auto", Precision::kFast);
  const Tensors huge = {{"image", Random(1).tensor({5, 4, 4, 8}, 5e4, 6e4)}};
  CHECK(test::fails_with("outgrew 16 bits",
                         [&] { Session(*backend, small_network(5, 9)).evaluate(huge); }));
  CHECK(backend->name().starts_with("cuda"));
  machine.fault = {Call::kProductWithRelu, 0.1F};
  run_small_network(*backend);
  CHECK(backend->name().starts_with("cpu"));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "the tiny backbones pass, with ODIN and with fine-tuning") {
  const auto backend = open_backend("cuda", Precision::kFast);
  const ImageStream images{3, [](Index i, auto pixels) {
                             Random random(i);
                             std::ranges::generate(pixels, [&] { return random.below(256); });
                           }};
  for (const char* name : {"resnet50", "vit_b16"}) {
    const Weights weights = seeded_weights(parse_backbone(name), true, 0);
    const Head head = checkpoint_head(weights);
    CHECK_NOTHROW(Network(*backend, weights).odin_logits(images, head, {}, [](Index, auto) {}));
    FineTuner tuner(*backend, weights, TunedPart::kLastStage, head, {.batch = 1});
    CHECK_NOTHROW(tuner.train_epoch(images, {0}));
  }
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a pass at one batch size does not vouch for another") {
  const auto backend = open_backend("cuda", Precision::kStrict);
  machine.fault = {Call::kProductWithRelu, 0.01F, /*from_rows=*/4 * 16};
  CHECK_NOTHROW(run_small_network(*backend, 3));
  CHECK(test::fails_with(kWrong, [&] { run_small_network(*backend, 4); }));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "under auto, the CPU takes over from a wrong GPU") {
  const auto backend = open_backend("auto", Precision::kStrict);
  machine.fault = {Call::kProductWithRelu, 0.01F};
  const Tensors expected = run_small_network(*make_cpu_backend(Precision::kStrict));
  for (const auto& result : run_small_network(*backend)) {
    CHECK(relative_error(result.second.values(), expected.at(result.first).values()) == 0);
  }
  CHECK(backend->name() == name_of("cpu"));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "the CPU's rows are never cached under a wrong GPU's name") {
  const auto backend = open_backend("auto", Precision::kStrict);
  machine.fault = {Call::kProductWithBias, 0.01F};
  std::vector<ImageFile> images(1);
  images[0].path = cache.write("grey.pgm", "P5 2 2 255 abcd");
  check_image_files(images);
  Embedder embedder(*backend, seeded_weights(parse_backbone("vit_b16"), true, 0),
                    {cache.path() / "rows"});
  embedder.features(images);
  const auto folders = list_cache(cache.path() / "rows");
  REQUIRE(folders.size() == 1);
  CHECK(folders.begin()->second.title.ends_with(name_of("cpu")));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "nor a GPU's rows under the CPU's name") {
  const auto backend = open_backend("auto", Precision::kFast);
  std::vector<ImageFile> images(1);
  images[0].path = cache.write("grey.pgm", "P5 2 2 255 abcd");
  check_image_files(images);
  const Weights weights = seeded_weights(parse_backbone("vit_b16"), true, 0);
  Embedder embedder(*backend, weights, {});
  const FloatRows from_gpu = embedder.features(images);
  machine.fault = {Call::kProductWithRelu, 0.1F};
  run_small_network(*backend);

  const auto cpu = make_cpu_backend(Precision::kFast);
  Embedder on_cpu(*cpu, weights, {});
  CHECK(relative_error(from_gpu[0], on_cpu.features(images)[0]) > 0);
  CHECK(relative_error(embedder.features(images)[0], on_cpu.features(images)[0]) == 0);
}

TEST_CASE_FIXTURE(OnAFreshMachine,
                  "a first run on zeros proves nothing, so the next is checked too") {
  const auto backend = open_backend("cuda", Precision::kStrict);
  machine.fault = {Call::kProduct, 0.01F};
  Graph graph;
  graph.outputs["y"] = layer::linear(graph, graph.constant(Random(0).tensor({3, 8}, -1, 1)),
                                     graph.input("weight", {2, 8}), kAbsent);
  Session session(*backend, graph);
  const auto run = [&](float weight) {
    session.evaluate({{"weight", Tensor::filled({2, 8}, weight)}});
  };
  CHECK_NOTHROW(run(0));
  CHECK(test::fails_with(kWrong, [&] { run(1); }));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a recording that replays wrongly is caught") {
  const auto backend = open_backend("cuda", Precision::kStrict);
  machine.fault = {Call::kProduct, 0.01F};  // only the gradient makes this call
  machine.fault.only_recorded = true;
  CHECK(test::fails_with("a second run's gradient", [&] { run_small_network(*backend); }));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a pass is remembered for that card and driver") {
  const auto launches = [&] {
    machine.launches = 0;
    run_small_network(*open_backend("cuda", Precision::kStrict));
    return machine.launches;
  };
  const Index with_checks = launches();
  CHECK(launches() < with_checks / 2);
  SUBCASE("another driver") { machine.driver += 10; }
  SUBCASE("another card") {
    machine.gpus = 2;
    setenv("SLURM_LOCALID", "1", 1);
  }
  CHECK(launches() == with_checks);
  unsetenv("SLURM_LOCALID");
}

TEST_CASE_FIXTURE(OnAFreshMachine, "training is checked, and the check leaves no trace in it") {
  const Tensor features = Random(1).tensor({4, 12}, -1, 1);
  const auto trained = [&](Backend& backend) {
    HeadTrainer trainer(backend, initial_head({12, 9, 3}, 0.2F, 0), {.batch = 2});
    trainer.train_epoch({features.row(0), features.row(1), features.row(2)}, {0, 1, 2});
    return trainer.head().tensors.at("head.0.weight");
  };
  const Tensor unchecked =
      trained(*make_cuda_backend(Precision::kStrict, CudaProducts::kLibraries));
  CHECK(relative_error(trained(*open_backend("cuda", Precision::kStrict)).values(),
                       unchecked.values()) == 0);

  const auto backend = open_backend("cuda", Precision::kStrict);
  machine.fault = {Call::kProduct, 0.01F};  // only the gradients make this call
  CHECK(test::fails_with("Gradient", [&] { trained(*backend); }));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a stream of single images compiles nothing after the first") {
  const auto backend = make_cuda_backend(Precision::kStrict, CudaProducts::kLibraries);
  const Weights weights = seeded_weights(parse_backbone("vit_b16"), true, 0);
  Network network(*backend, weights, 1);
  HeadRunner head(*backend, paper_head(feature_count(weights), 3, 0));
  const ImageStream image{1, [](Index, auto pixels) { std::ranges::fill(pixels, 99); }};
  const auto allocations_for_one_image = [&] {
    machine.allocations = 0;
    network.features(image, [&](Index, std::span<const float> row) {
      head.logits({row});
      head.run_with_dropout({row}, 10, 0, [](auto) {});
    });
    network.odin_logits(image, head.head(), {}, [](Index, auto) {});
    return machine.allocations;
  };
  CHECK(allocations_for_one_image() > 0);
  CHECK(allocations_for_one_image() == 0);
}

}  // namespace
}  // namespace mvtta
