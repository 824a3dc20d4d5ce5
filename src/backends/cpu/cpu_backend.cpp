#include "backends/cpu/cpu_backend.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstring>

#include "backends/cpu/steps.h"
#include "core/error.h"
#include "core/lists.h"
#include "core/stopwatch.h"
#include "core/threads.h"
#include "graph/memory_plan.h"

namespace mvtta {
namespace cpu {

// kernels/cpu is compiled once for each instruction set, each time into a namespace of its own.
// clang-format off
namespace portable { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace avxvnni { extern const Kernels kKernels; }
namespace avx512 { extern const Kernels kKernels; }
namespace avx512vnni { extern const Kernels kKernels; }
namespace neon { extern const Kernels kKernels; }
// clang-format on

namespace {

Step make_step(const op::Input&, const Site&) { return {}; }
Step make_step(const op::Constant&, const Site&) { return {}; }

Step make_step(const op::Variable& op, const Site& site) {
  std::copy_n(op.initial.data(), op.initial.size(), site.y());
  return {};
}

// Constants are read where they lie.
Index arena_bytes(const Node& node) {
  if (node.is<op::Constant>()) return 0;
  return node.size() * (node.element == Element::kByte ? 1 : Index{sizeof(float)});
}

// A convolution reads each number of its residual just before it writes the result for that place.
// Writing there saves a third of the memory traffic, which is what bounds ResNet's first stages.
Value overwritable_residual(const Node& node) {
  if (!node.is<op::Conv>()) return kAbsent;
  const Value residual = node.inputs[op::Product::kResidual];
  return std::ranges::count(node.inputs, residual) == 1 ? residual : kAbsent;
}

// A graph as a list of Steps. All values lie in one block of memory, the arena, in which a value
// may take the place of one that is no longer needed.
class CpuProgram : public Program {
 public:
  CpuProgram(Graph graph, bool reuse_memory, const Kernels& kernels, bool int16,
             WeightCache& weights)
      : graph_(std::move(graph)),
        plan_(plan_memory(
            graph_, [&](Value value) { return arena_bytes(graph_[value]); }, reuse_memory,
            overwritable_residual)),
        arena_(plan_.total_bytes / Index{sizeof(float)}),
        seconds_(graph_.size(), 0) {
    for (Value value = 0; value < graph_.size(); ++value) {
      Site site{kernels, int16, weights, graph_, graph_[value], {}, address(value)};
      for (const Value input : site.node.inputs) site.inputs.push_back(address(input));
      steps_.push_back(
          std::visit([&](const auto& op) { return make_step(op, site); }, site.node.op));
    }
  }

  void write(Value value, std::span<const std::byte> data) override {
    std::memcpy(address(value), data.data(), data.size());
  }

  void run() override {
    for (Value value = 0; value < graph_.size(); ++value) {
      if (!steps_[value]) continue;
      const Stopwatch stopwatch;
      steps_[value]();
      seconds_[value] = stopwatch.seconds();
    }
  }

  void read(Value value, std::span<float> result) override {
    std::memcpy(result.data(), address(value), result.size_bytes());
  }

  std::vector<double> node_seconds() const override { return seconds_; }

 private:
  void* address(Value value) const {
    if (value == kAbsent) return nullptr;
    if (const auto* constant = std::get_if<op::Constant>(&graph_[value].op)) {
      return const_cast<float*>(constant->tensor.data());
    }
    return reinterpret_cast<std::byte*>(arena_.data()) + plan_.offsets[value];
  }

  Graph graph_;
  MemoryPlan plan_;
  Buffer arena_;
  std::vector<Step> steps_;
  std::vector<double> seconds_;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(const Kernels& kernels, bool int16) : kernels_(kernels), int16_(int16) {}

  std::string name() const override {
    return concat("cpu-", kernels_.name, int16_ ? "-fast" : "-strict");
  }
  Precision precision() const override { return int16_ ? Precision::kFast : Precision::kStrict; }
  Index preferred_batch() const override { return std::clamp<Index>(2 * thread_count(), 4, 32); }

  std::unique_ptr<Program> compile(const Graph& graph, bool reuse_memory) override {
    auto program = std::make_unique<CpuProgram>(graph, reuse_memory, kernels_, int16_, weights_);
#ifdef __GLIBC__
    malloc_trim(0);  // what packing used for a moment would otherwise stay with the process
#endif
    return program;
  }

 private:
  const Kernels& kernels_;
  bool int16_;
  WeightCache weights_;
};

// The kernels that this processor can run, the fastest first.
std::vector<const Kernels*> runnable_kernels() {
  std::vector<const Kernels*> sets;
#if defined(__x86_64__)
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // Clang 14's builtin does not know AVX-VNNI
  __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
  if (has_avx512 && __builtin_cpu_supports("avx512vnni")) sets.push_back(&avx512vnni::kKernels);
  if (has_avx512) sets.push_back(&avx512::kKernels);
  if (has_avx2 && (eax & bit_AVXVNNI) != 0) sets.push_back(&avxvnni::kKernels);
  if (has_avx2) sets.push_back(&avx2::kKernels);
#elif defined(__aarch64__)
  sets.push_back(&neon::kKernels);
#endif
  sets.push_back(&portable::kKernels);
  return sets;
}

const Kernels& choose_kernels(std::string name) {
  const char* wanted = std::getenv("MVTTA_CPU");
  if (name.empty() && wanted != nullptr) name = wanted;
  for (const Kernels* kernels : runnable_kernels()) {
    if (name.empty() || name == kernels->name) return *kernels;
  }
  fail("MVTTA_CPU is ", name, ", but this processor runs only ", joined(cpu_instruction_sets()));
}

}  // namespace
}  // namespace cpu

std::vector<std::string> cpu_instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Kernels* kernels : cpu::runnable_kernels()) names.emplace_back(kernels->name);
  return names;
}

std::unique_ptr<Backend> make_cpu_backend(Precision precision, std::string instruction_set) {
  const cpu::Kernels& kernels = cpu::choose_kernels(std::move(instruction_set));
  return std::make_unique<cpu::CpuBackend>(kernels,
                                           precision == Precision::kFast && kernels.has_int16);
}

double cpu_peak_flops() {
  const cpu::Kernels& kernels = cpu::choose_kernels("");
  double best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::vector<double> operations(thread_count());
    const Stopwatch stopwatch;
    parallel_for(thread_count(), [&](Index i) { operations[i] = kernels.spin(4'000'000); });
    best = std::max(best, operations[0] * thread_count() / stopwatch.seconds());
  }
  return best;
}

}  // namespace mvtta
