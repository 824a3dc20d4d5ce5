#include "devices/checked_gpu.h"

#include "backends/cpu/cpu_backend.h"
#include "core/progress.h"
#include "devices/cross_check.h"
#include "devices/selftest.h"
#include "devices/verdicts.h"

namespace mvtta {
namespace {

class CheckedGpu : public Backend {
 public:
  CheckedGpu(std::unique_ptr<GpuBackend> gpu, IfWrong if_wrong)
      : gpu_(std::move(gpu)), if_wrong_(if_wrong), verdicts_(gpu_->identity()) {
    if (verdicts_.has_passed("ops")) return;
    for (const OpCase& op_case : essential_cases()) {
      const CaseReport report = check_case(*gpu_, op_case);
      if (report.passed()) continue;
      fail(gpu_->name(), " computes wrongly: \"", report.name, "\" is off by ", report.error,
           " (see mvtta selftest)");
    }
    verdicts_.note_pass("ops", /*worth_keeping=*/true);
  }

  std::string name() const override { return in_use().name(); }
  Precision precision() const override { return in_use().precision(); }
  Index preferred_batch() const override { return in_use().preferred_batch(); }
  bool pads_batches() const override { return in_use().pads_batches(); }
  // Callers divide by this after the run, so it must not change.
  float gradient_scale() const override { return gpu_->gradient_scale(); }

  std::unique_ptr<Program> compile(const Graph& graph, bool reuse_memory) override;

  // A head is checked too quickly to be worth a file.
  void trust(const Graph& graph) { verdicts_.note_pass(describe_plan(graph), takes_images(graph)); }

  // Returns the CPU, if it may take over.
  Backend& give_up(const std::string& fault) {
    const std::string message = concat(gpu_->name(), " does not compute as the CPU does: ", fault,
                                       precision() == Precision::kFast
                                           ? " (--precision strict may suit these weights better)"
                                           : "");
    if (if_wrong_ == IfWrong::kStop) fail("cannot use a GPU: ", message);
    if (!cpu_) {
      warn(message + "; using the CPU");
      cpu_ = make_cpu_backend(gpu_->precision());
    }
    return *cpu_;
  }

 private:
  Backend& in_use() const { return cpu_ ? *cpu_ : *gpu_; }

  std::unique_ptr<GpuBackend> gpu_;
  std::unique_ptr<Backend> cpu_;  // once the GPU has been found wrong
  IfWrong if_wrong_;
  Verdicts verdicts_;
};

// A graph that the GPU has not yet been seen to get right. Its first run is the check, or its
// first few if they prove nothing, as when a fit starts from zeros.
class ProgramOnTrial : public Program {
 public:
  ProgramOnTrial(CheckedGpu& backend, Graph graph, bool reuse_memory,
                 std::unique_ptr<GpuProgram> program)
      : backend_(backend),
        graph_(std::move(graph)),
        reuse_memory_(reuse_memory),
        on_trial_(program.get()),
        program_(std::move(program)) {}

  void write(Value value, std::span<const std::byte> data) override {
    if (on_trial_ != nullptr) written_[value].assign(data.begin(), data.end());
    program_->write(value, data);
  }

  void run() override {
    if (on_trial_ == nullptr) return program_->run();
    note_variables();
    const CrossCheck check = cross_check(*on_trial_, graph_);
    if (!check.fault.empty()) {
      run_on(backend_.give_up(check.fault));
    } else if (check.conclusive) {
      backend_.trust(graph_);
    } else if (++trials_ < kMostTrials) {
      return;
    }
    on_trial_ = nullptr;
    written_.clear();
  }

  void read(Value value, std::span<float> result) override { program_->read(value, result); }
  std::vector<double> node_seconds() const override { return program_->node_seconds(); }

 private:
  static constexpr int kMostTrials = 10;  // A layer whose ReLUs are all off gives zeros for good.

  // The first run starts from the graph's own values, and a later one from these.
  void note_variables() {
    for (Value value = 0; trials_ > 0 && value < graph_.size(); ++value) {
      if (!graph_[value].is<op::Variable>()) continue;
      std::vector<float> values(graph_[value].size());
      program_->read(value, values);
      const auto bytes = std::as_bytes(std::span(values));
      written_[value].assign(bytes.begin(), bytes.end());
    }
  }

  void run_on(Backend& cpu) {
    program_ = cpu.compile(graph_, reuse_memory_);
    on_trial_ = nullptr;
    for (const auto& [value, bytes] : written_) program_->write(value, bytes);
    program_->run();
  }

  CheckedGpu& backend_;
  Graph graph_;
  bool reuse_memory_;
  int trials_ = 0;
  GpuProgram* on_trial_;  // null once it has been judged
  std::unique_ptr<Program> program_;
  std::map<Value, std::vector<std::byte>> written_;  // in case the CPU must take over
};

std::unique_ptr<Program> CheckedGpu::compile(const Graph& graph, bool reuse_memory) {
  if (cpu_ || verdicts_.has_passed(describe_plan(graph)))
    return in_use().compile(graph, reuse_memory);
  return std::make_unique<ProgramOnTrial>(*this, graph, reuse_memory,
                                          gpu_->compile_for_gpu(graph, reuse_memory));
}

}  // namespace

std::unique_ptr<Backend> checked(std::unique_ptr<GpuBackend> gpu, IfWrong if_wrong) {
  return std::make_unique<CheckedGpu>(std::move(gpu), if_wrong);
}

}  // namespace mvtta
