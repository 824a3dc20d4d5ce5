// What any CUDA device must do, real or emulated.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdio>

#include "backends/cuda/cuda_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/random.h"
#include "core/threads.h"
#include "devices/selftest.h"
#include "graph/gradient.h"
#include "support/files.h"
#include "training/fine_tuner.h"
#include "training/head_runner.h"

namespace mvtta {
namespace {

// Ends the program with CTest's status for "skipped" where there is no GPU.
std::unique_ptr<Backend> gpu(Precision precision = Precision::kStrict,
                             CudaProducts products = CudaProducts::kLibraries,
                             Index convolution_bytes = kConvolutionBytes) {
  const std::string reason = search_for_gpu().problem;
  if (!reason.empty()) {
    std::printf("skipped: %s\n", reason.c_str());
    std::exit(77);
  }
  set_thread_count(1);  // ThreadSanitizer cannot see the ordering inside the uninstrumented pool.
  return make_cuda_backend(precision, products, convolution_bytes);
}

void check_report(const Backend& backend, const CaseReport& report) {
  INFO(backend.name(), ": ", report.name, ": ", report.worst_result);
  CHECK(report.error <= report.allowed);
}

void check_cases(const std::vector<OpCase>& cases, const Passes& passes) {
  std::vector<std::unique_ptr<Backend>> backends;
  for (const Precision precision : {Precision::kStrict, Precision::kFast}) {
    for (const CudaProducts products : {CudaProducts::kLibraries, CudaProducts::kHandWritten}) {
      backends.push_back(gpu(precision, products));
    }
  }
  for (const OpCase& op_case : cases) {
    const Tensors expected = expected_results(op_case);
    for (const auto& backend : backends) {
      check_report(*backend, compare_case(*backend, op_case, expected, passes));
    }
  }
}

Graph doubling(const Shape& shape) {
  Graph graph;
  const Value x = graph.input("x", shape);
  graph.outputs["y"] = layer::add(graph, x, x);
  return graph;
}

TEST_CASE("ops, fused and in one arena") { check_cases(op_cases(), {}); }

TEST_CASE("ops, each value in an allocation of its own") {
  check_cases(op_cases(), Passes::none());
}

TEST_CASE("networks, their gradients, and head training") { check_cases(network_cases(), {}); }

TEST_CASE("ODIN's scaled gradient survives 16 bits") {
  const auto backend = gpu(Precision::kFast);
  for (const Backbone backbone : kBackbones) {
    const Weights weights = seeded_weights(backbone, true, 1);
    const Graph graph = odin_graph(weights, checkpoint_head(weights), 1, Start::kImage, {},
                                   backend->gradient_scale());
    const Tensors image = {{"image", Random(2).tensor({1, 64, 64, 3}, -2, 2)}};
    check_report(*backend, check_case(*backend, {"tiny " + to_string(backbone), graph, image}));
  }
}

TEST_CASE("convolutions that take a few images at a time") {
  Random random(2);
  Graph graph;
  const auto conv = [&](Value x, Index stride) {
    const Value weight = graph.constant(random.tensor({8, 8, 3, 3}, -0.2F, 0.2F));
    return layer::conv(graph, x, weight, kAbsent, stride, 1);
  };
  const Value x = graph.input("x", {3, 6, 6, 8});
  const Value first = layer::relu(graph, conv(x, 1));
  const Value second = layer::relu(graph, layer::add(graph, conv(first, 1), first));
  const Value y = conv(second, 2);
  const Value dy = graph.constant(random.tensor(graph[y].shape, -1, 1));
  graph.outputs = {{"y", y}, {"dx", append_gradient(graph, y, dy, {x}).front()}};
  const OpCase block = {"block", graph, {{"x", random.tensor(graph[x].shape, -1, 1)}}};
  // These split the three images into two and one: first for patches, and then for Winograd's way.
  for (const Index bytes : {5'000, 20'000}) {
    const auto backend = gpu(Precision::kStrict, CudaProducts::kLibraries, bytes);
    check_report(*backend, check_case(*backend, block));
  }
}

TEST_CASE("dropout draws exactly the reference's masks, also on late steps") {
  Graph graph;
  graph.outputs["y"] =
      layer::dropout(graph, graph.input("x", {3, 5, 67}), graph.input("step", {1}), 0.5F, 7);
  const Tensors inputs = {{"x", Tensor::filled({3, 5, 67}, 1)},
                          {"step", Tensor::filled({1}, 1'000'001)}};
  const Tensor expected = Session(*make_reference_backend(), graph).evaluate(inputs).at("y");
  const Tensor actual = Session(*gpu(Precision::kFast), graph).evaluate(inputs).at("y");
  CHECK(relative_error(actual.values(), expected.values()) == 0);
}

TEST_CASE("fine-tuning, and MC dropout on its head, follow the reference") {
  const Weights weights = seeded_weights(parse_backbone("resnet50"), true, 0);
  const ImageStream images{3, [](Index i, std::span<std::uint8_t> pixels) {
                             Random random(i);
                             std::ranges::generate(pixels, [&] { return random.below(256); });
                           }};
  const Tensor features = Random(1).tensor({2, feature_count(weights)}, -1, 1);
  const auto results_on = [&](Backend& backend) {
    FineTuner tuner(backend, weights, TunedPart::kLastStage,
                    initial_head({feature_count(weights), 16, 3}, 0.2F, 0), {.batch = 2});
    tuner.train_epoch(images, {0, 1, 2});
    Tensors results = tuner.backbone();
    std::vector<float> logits;
    HeadRunner(backend, tuner.head())
        .run_with_dropout({features.row(0), features.row(1)}, 10, 0, [&](auto passes) {
          logits.insert(logits.end(), passes.begin(), passes.end());
        });
    results["logits"] = Tensor({2, 10, 3}, logits);
    return results;
  };
  const Tensors actual = results_on(*gpu());
  for (const auto& expected : results_on(*make_reference_backend())) {
    INFO(expected.first);
    CHECK(relative_error(actual.at(expected.first).values(), expected.second.values()) < 2e-5);
  }
}

TEST_CASE("writing an input never disturbs a run that has started") {
  const auto backend = gpu();
  Session session(*backend, doubling({1}));
  const auto write = [&](float x) { session.write("x", std::vector{x}); };
  write(1);
  session.run();
  write(2);
  write(3);
  CHECK(session.read("y")[0] == 2);
  session.run();
  session.run();
  CHECK(session.read("y")[0] == 6);
}

TEST_CASE("a variable can be set between runs") {
  const auto backend = gpu();
  Graph graph;
  const Value v = graph.variable(Tensor::filled({1}, 1), "v");
  graph.outputs["y"] = layer::add(graph, v, v);
  Session session(*backend, graph);
  session.run();
  session.write("v", std::vector{5.0F});
  CHECK(session.read("y")[0] == 2);
  session.run();
  CHECK(session.read("y")[0] == 10);
}

TEST_CASE("a value that outgrows 16 bits is an error, and spoils no later run") {
  const auto backend = gpu(Precision::kFast);
  Session session(*backend, doubling({1, 1, 8}));
  const auto run = [&](float x) { return session.evaluate({{"x", Tensor::filled({1, 1, 8}, x)}}); };
  CHECK(test::fails_with("--precision strict", [&] { run(40'000); }));
  CHECK(run(20'000).at("y")[0] == 40'000);
}

// Two layers with these weights, each with a ReLU that a library would fuse.
Graph two_layers(Index size, float first, float second) {
  Graph graph;
  Value x = layer::relu(graph, graph.input("x", {1, 4, 4, 8}));
  for (const float weight : {first, second}) {
    const Value weights = graph.constant(Tensor::filled({8, 8, size, size}, weight));
    const Value bias = graph.constant(Tensor::filled({8}, 0));
    x = layer::relu(graph, layer::conv(graph, x, weights, bias, 1, size / 2));
  }
  graph.outputs["y"] = x;
  return graph;
}

// Whether the graph, on an input "x" that is filled with this value, asks for --precision strict.
bool overflows(Backend& backend, const Graph& graph, float x) {
  return test::fails_with("--precision strict", [&] {
    Session(backend, graph).evaluate({{"x", Tensor::filled(graph[0].shape, x)}});
  });
}

TEST_CASE("an overflow is caught where a later ReLU would hide it") {
  for (const CudaProducts products : {CudaProducts::kLibraries, CudaProducts::kHandWritten}) {
    const auto backend = gpu(Precision::kFast, products);
    for (const Index size : {1, 3}) {
      CHECK(overflows(*backend, two_layers(size, 100, -1), 100));  // +infinity, and then 0
      CHECK(!overflows(*backend, two_layers(size, 100, -1), 1));
      CHECK(overflows(*backend, two_layers(size, -1e5F, 1), 1));  // a weight
    }
  }
}

TEST_CASE("an overflow is caught where only a residual carries it on") {
  Graph graph;
  const auto product = [&](Value x, float weight) {
    return layer::conv(graph, x, graph.constant(Tensor::filled({8, 8, 1, 1}, weight)), kAbsent, 1,
                       0);
  };
  const Value large = layer::relu(graph, product(graph.input("x", {1, 4, 4, 8}), 100));
  const Value branch = product(layer::relu(graph, product(large, -1)), 1);
  const Value sum = layer::relu(graph, layer::add(graph, branch, large));
  graph.outputs["y"] = layer::relu(graph, product(sum, -1));
  const auto backend = gpu(Precision::kFast);
  CHECK(overflows(*backend, graph, 100));
  CHECK(!overflows(*backend, graph, 1));
}

TEST_CASE("an overflow is caught where pooling or attention would hide it") {
  const auto backend = gpu(Precision::kFast);
  const auto hides = [&](const Shape& shape, Index large, const auto& append) {
    std::vector<float> values(element_count(shape), 0.5F);
    values[large] = -40'000;
    Graph graph = doubling(shape);
    graph.outputs["y"] = append(graph, graph.outputs["y"]);
    return !test::fails_with("--precision strict", [&] {
      Session(*backend, graph).evaluate({{"x", Tensor(shape, values)}});
    });
  };
  CHECK(!hides({1, 2, 2, 8}, 0, [](Graph& g, Value x) {
    return layer::max_pool(g, x, {2, 2, 0});
  }));
  for (const Index width : {8, 64}) {  // in the first token's key
    CHECK(!hides({1, 5, 3 * width}, width,
                 [](Graph& g, Value x) { return layer::attention(g, x, 1); }));
  }
}

TEST_CASE("a tensor too large to index asks for a smaller batch") {
  const auto backend = gpu();
  CHECK_THROWS_AS(Session(*backend, doubling({1024, 224, 224, 64})), std::bad_alloc);
}

}  // namespace
}  // namespace mvtta
