// How the back end meets machines that only the emulator can offer: full, faulty or with many GPUs.
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "backends/cuda/cuda_backend.h"

#include "devices/selftest.h"

#include "features/network.h"
#include "fresh_machine.h"

namespace mvtta {
namespace {

std::unique_ptr<Backend> gpu(Precision precision = Precision::kStrict) {
  return make_cuda_backend(precision, CudaProducts::kLibraries);
}

bool passes_op_table(Backend& backend) {
  return std::ranges::all_of(op_cases(), [&](auto& c) { return check_case(backend, c).passed(); });
}

TEST_CASE_FIXTURE(OnAFreshMachine, "the device's name picks who computes the products") {
  CHECK(name_of("cuda-handwritten") == "cuda-emulated-handwritten-strict");
  CHECK(machine.library_calls == 0);
  CHECK(name_of("auto") == "cuda-emulated-cublas0-strict");
  CHECK(name_of("auto", Precision::kFast) == "cuda-emulated-cudnn0-cublas0-fast");
  CHECK(machine.library_calls > 0);
}

TEST_CASE_FIXTURE(OnAFreshMachine, "without a GPU, auto takes the CPU and cuda says why not") {
  machine.gpus = 0;
  CHECK(name_of("auto") == name_of("cpu"));
  CHECK(test::fails_with("no CUDA-capable device", [] { name_of("cuda"); }));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a driver that is too old is not taken for a missing GPU") {
  machine.driver = 11040;
  CHECK(!search_for_gpu().none_there);  // so that auto warns
  CHECK(test::fails_with("driver is too old: it supports CUDA 11.4", [] { name_of("cuda"); }));
  CHECK(name_of("auto") == name_of("cpu"));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a GPU that fails the short self-test is refused") {
  machine.fault = {emulator::Call::kProduct, 1e-3F};
  CHECK(test::fails_with("computes wrongly", [] { name_of("cuda"); }));
  CHECK(name_of("auto") == name_of("cpu"));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a library that fails is not taken to have declined") {
  machine.libraries_fail = true;
  const OpCase product = linear_case({1, 4, 8}, 8, true);
  const OpCase convolution = conv_case({1, 4, 4, 8}, 8, {3, 1, 1}, true);
  CHECK(test::fails_with("cublasLtMatmul", [&] { run_case(*gpu(), product); }));
  CHECK(test::fails_with("cudnnBackendExecute",
                         [&] { run_case(*gpu(Precision::kFast), convolution); }));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "attention makes as many library calls for any batch") {
  const auto calls = [&](Index images, Index heads) {
    Graph graph;
    const Value qkv = graph.input("qkv", {images, 5, 3 * heads * 4});
    graph.outputs["dqkv"] =
        graph.add(op::AttentionGradient{heads}, {qkv, graph.input("dy", {images, 5, heads * 4})},
                  graph[qkv].shape);
    machine.library_calls = 0;
    const auto backend = gpu();
    const Session session(*backend, graph);
    return machine.library_calls;
  };
  CHECK(calls(3, 4) == calls(1, 1));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a GPU with no memory left is passed over") {
  machine.memory = 0;
  CHECK(test::fails_with("no free memory", [] { name_of("cuda"); }));
  CHECK(name_of("auto") == name_of("cpu"));
}

TEST_CASE_FIXTURE(OnAFreshMachine, "what the libraries decline to fuse is done apart") {
  machine.libraries_decline = Machine::kFusedCalls;
  CHECK(passes_op_table(*gpu(Precision::kFast)));
  const Index unfused_calls = std::exchange(machine.library_calls, 0);
  machine.libraries_decline = Machine::kNothing;
  CHECK(passes_op_table(*gpu(Precision::kFast)));
  CHECK(machine.library_calls == unfused_calls);
}

TEST_CASE_FIXTURE(OnAFreshMachine, "what the libraries decline altogether goes to our kernel") {
  machine.libraries_decline = Machine::kEverything;
  CHECK(passes_op_table(*gpu()));
  CHECK(passes_op_table(*gpu(Precision::kFast)));
  CHECK(machine.library_calls == 0);
}

TEST_CASE_FIXTURE(OnAFreshMachine, "ranks take the GPUs in turn") {
  machine.gpus = 4;
  setenv("SLURM_LOCALID", "6", 1);
  gpu();
  CHECK(machine.current_gpu == 2);
  setenv("OMPI_COMM_WORLD_LOCAL_RANK", "3", 1);
  gpu();
  CHECK(machine.current_gpu == 3);
  unsetenv("OMPI_COMM_WORLD_LOCAL_RANK");
  unsetenv("SLURM_LOCALID");
}

TEST_CASE_FIXTURE(OnAFreshMachine, "a static object makes no call after CUDA has shut down") {
  static std::unique_ptr<Backend> backend;
  static std::optional<Session> session;
  std::fflush(nullptr);
  if (fork() == 0) {
    std::atexit([] {  // in the place of the destructors of statics that are older than CUDA
      const Index before = emulator::memory_in_use();
      session.reset();
      _exit(before > 0 && emulator::memory_in_use() == before ? 0 : 1);
    });
    backend = gpu();
    session.emplace(*backend, essential_cases().front().graph);
    std::exit(1);
  }
  int status = -1;
  wait(&status);
  CHECK(status == 0);
}

TEST_CASE_FIXTURE(OnAFreshMachine, "weights travel once, however many graphs hold them") {
  const auto backend = gpu();
  const Weights weights = seeded_weights(parse_backbone("vit_b16"), true, 0);
  const Head head = checkpoint_head(weights);
  Index all_weights = 0;
  for (const auto& named : weights.tensors) all_weights += named.second.values().size_bytes();

  const Session odin(*backend, odin_graph(weights, head, 1, Start::kImage, {}, 1));
  CHECK(machine.bytes_uploaded == all_weights + sizeof(float));  // and the gradient's seed
  machine.bytes_uploaded = 0;
  const Session features(*backend, feature_graph(weights, 2, Start::kImage));
  CHECK(machine.bytes_uploaded == 0);
}

TEST_CASE_FIXTURE(OnAFreshMachine, "the batch shrinks to fit, and every image keeps its result") {
  const auto backend = gpu();
  const Weights weights = seeded_weights(parse_backbone("vit_b16"), true, 0);
  const ImageStream images{7, [](Index i, auto pixels) { std::ranges::fill(pixels, 30 * i); }};
  Index peak = 0;
  const auto features = [&] {
    std::vector<float> all;
    peak = 0;
    Network(*backend, weights).features(images, [&](Index, std::span<const float> row) {
      all.insert(all.end(), row.begin(), row.end());
      peak = std::max(peak, emulator::memory_in_use());
    });
    return all;
  };
  const std::vector<float> in_one_batch = features();
  machine.memory = peak * 2 / 3;
  CHECK(features() == in_one_batch);
  machine.memory = 1000;
  CHECK_THROWS_AS(features(), std::bad_alloc);
}

}  // namespace
}  // namespace mvtta
