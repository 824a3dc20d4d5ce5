// A graph on the GPU. Its memory is planned once and its kernels are recorded once, as a CUDA
// graph, so that a run costs the host one launch.
#include "backends/cuda/program.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <new>

#include "core/error.h"
#include "core/threads.h"
#include "graph/memory_plan.h"

namespace mvtta::cuda {
namespace {

// One core alone copies more slowly than the bus to the GPU.
void copy_on_all_cores(const std::byte* from, std::byte* to, Index bytes) {
  constexpr Index kPiece = 1 << 20;
  parallel_for((bytes + kPiece - 1) / kPiece, [=](Index piece) {
    const Index done = piece * kPiece;
    std::copy_n(from + done, std::min(kPiece, bytes - done), to + done);
  });
}

// Brings an Input to the device while the last run still reads its old value: through pinned
// memory into a second buffer, from which the next run takes it.
class Upload {
 public:
  Upload(const Device& device, void* input, Index bytes)
      : device_(device),
        input_(input),
        bytes_(bytes),
        pinned_(pinned_memory(bytes)),
        waiting_(device_memory(bytes)) {}

  // Waiting for an event that has not been recorded yet returns at once.
  void send(const std::byte* data) {
    cudaStream_t stream = device_.upload_stream.get();
    CHECK_CUDA(cudaEventSynchronize, arrived_.get());
    copy_on_all_cores(data, static_cast<std::byte*>(pinned_.get()), bytes_);
    CHECK_CUDA(cudaStreamWaitEvent, stream, taken_.get(), 0);
    CHECK_CUDA(cudaMemcpyAsync, waiting_.get(), pinned_.get(), bytes_, cudaMemcpyHostToDevice,
               stream);
    CHECK_CUDA(cudaEventRecord, arrived_.get(), stream);
    is_new_ = true;
  }

  void take() {
    if (!is_new_) return;
    cudaStream_t stream = device_.stream.get();
    CHECK_CUDA(cudaStreamWaitEvent, stream, arrived_.get(), 0);
    CHECK_CUDA(cudaMemcpyAsync, input_, waiting_.get(), bytes_, cudaMemcpyDeviceToDevice, stream);
    CHECK_CUDA(cudaEventRecord, taken_.get(), stream);
    is_new_ = false;
  }

 private:
  const Device& device_;
  void* input_;
  Index bytes_;
  Memory pinned_;
  Memory waiting_;
  Event arrived_ = make_event();
  Event taken_ = make_event();
  bool is_new_ = false;
};

using Recording = std::shared_ptr<CUgraphExec_st>;

// While a stream is captured, what is enqueued on it goes into a CUDA graph and does not run.
Recording record(cudaStream_t stream, const Step& enqueue) {
  cudaGraph_t graph = nullptr;
  CHECK_CUDA(cudaStreamSynchronize, stream);
  CHECK_CUDA(cudaStreamBeginCapture, stream, cudaStreamCaptureModeRelaxed);
  try {
    enqueue();
  } catch (...) {
    // The stream must serve the next Program, which may have a smaller batch.
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) own(graph, cudaGraphDestroy);
    cudaGetLastError();
    throw;
  }
  CHECK_CUDA(cudaStreamEndCapture, stream, &graph);
  const auto owner = own(graph, cudaGraphDestroy);
  cudaGraphExec_t recording = nullptr;
  CHECK_CUDA(cudaGraphInstantiateWithFlags, &recording, graph, 0);
  return own(recording, cudaGraphExecDestroy);
}

class CudaProgram : public GpuProgram {
 public:
  CudaProgram(Device& device, Lowered lowered, bool reuse_memory)
      : device_(device), stream_(device.stream.get()), lowered_(std::move(lowered)) {
    for (const Node& node : lowered_.graph.nodes) {
      if (node.size() > kMaxElements) throw std::bad_alloc();  // The caller shrinks its batch.
    }
    if (has_half_) *static_cast<int*>(overflowed_.get()) = 0;
    place_values(reuse_memory);
    load_sources();
    steps_ = make_steps(device_, lowered_, addresses_, overflow());
    recording_ = record(stream_, [&] { enqueue_steps([](Value) {}); });
  }

  ~CudaProgram() override {
    clean_up([&] { return cudaStreamSynchronize(device_.upload_stream.get()); });
    clean_up([&] { return cudaStreamSynchronize(stream_); });
  }

  void write(Value value, std::span<const std::byte> data) override {
    device_.select();
    const Value port = lowered_.ports.at(value);
    if (uploads_.contains(port)) return uploads_.at(port).send(data.data());
    set_variable(port, data.data());
  }

  void run() override {
    device_.select();
    for (auto& upload : uploads_) upload.second.take();
    CHECK_CUDA(cudaGraphLaunch, recording_.get(), stream_);
  }

  void run_watched(const std::function<void(Value, const Peek&)>& look) override {
    device_.select();
    for (auto& upload : uploads_) upload.second.take();
    enqueue_steps([&](Value value) {
      if (lowered_.origins[value] == kAbsent) return;
      look(lowered_.origins[value],
           [&](Index first, Index count) { return peek(value, first, count); });
    });
  }

  bool uses_16_bits() const override { return has_half_; }

  void read(Value value, std::span<float> result) override {
    device_.select();
    download(lowered_.ports.at(value), 0, std::as_writable_bytes(result));
    if (has_half_ && *static_cast<const int*>(overflowed_.get()) != 0) {
      fail("a value outgrew 16 bits on the GPU; use --precision strict");
    }
  }

  // One more run, with a time stamp after each node. Conversions count for the node after them.
  std::vector<double> node_seconds() const override {
    device_.select();
    std::vector<Event> stamps;
    std::vector<Value> nodes;
    const auto stamp = [&](Value node) {
      nodes.push_back(node);
      stamps.push_back(make_event(cudaEventDefault));
      CHECK_CUDA(cudaEventRecordWithFlags, stamps.back().get(), stream_, cudaEventRecordExternal);
    };
    const Recording timed = record(stream_, [&] {
      stamp(kAbsent);
      enqueue_steps([&](Value value) {
        if (steps_[value] && lowered_.origins[value] != kAbsent) stamp(lowered_.origins[value]);
      });
    });
    for (int run = 0; run < 2; ++run) CHECK_CUDA(cudaGraphLaunch, timed.get(), stream_);
    CHECK_CUDA(cudaStreamSynchronize, stream_);
    std::vector<double> seconds(nodes.back() + 1);
    for (std::size_t i = 1; i < stamps.size(); ++i) {
      float milliseconds = 0;
      CHECK_CUDA(cudaEventElapsedTime, &milliseconds, stamps[i - 1].get(), stamps[i].get());
      seconds[nodes[i]] = milliseconds / 1e3;
    }
    return seconds;
  }

 private:
  int* overflow() const { return static_cast<int*>(overflow_.get()); }

  void download(Value value, Index first, std::span<std::byte> result) const {
    CHECK_CUDA(cudaMemcpyAsync, result.data(), advanced(addresses_[value], first), result.size(),
               cudaMemcpyDeviceToHost, stream_);
    CHECK_CUDA(cudaStreamSynchronize, stream_);
  }

  template <class Stored>
  std::vector<float> peek_as(Value value, Index first, Index count) const {
    std::vector<Stored> stored(count);
    download(value, first * sizeof(Stored), std::as_writable_bytes(std::span(stored)));
    return {stored.begin(), stored.end()};
  }

  // Whole rows of a mask are whole bytes.
  std::vector<float> peek_bits(Value value, Index first, Index count) const {
    std::vector<std::uint8_t> bytes(count / 8);
    download(value, first / 8, std::as_writable_bytes(std::span(bytes)));
    std::vector<float> bits(count);
    for (Index i = 0; i < count; ++i) bits[i] = bytes[i / 8] >> i % 8 & 1;
    return bits;
  }

  std::vector<float> peek(Value value, Index first, Index count) const {
    if (count == 0) return {};
    if (lowered_.storage[value].is_bits) return peek_bits(value, first, count);
    if (lowered_.graph[value].element == Element::kByte)
      return peek_as<std::uint8_t>(value, first, count);
    if (lowered_.storage[value].type == Type::kHalf) return peek_as<__half>(value, first, count);
    return peek_as<float>(value, first, count);
  }

  // Filled with NaN, so that a kernel which reads what nothing wrote cannot go unnoticed.
  char* allocate(Index bytes) {
    if (bytes == 0) return nullptr;
    void* block = memory_.emplace_back(device_memory(bytes)).get();
    CHECK_CUDA(cudaMemsetAsync, block, 0xFF, bytes, stream_);
    return static_cast<char*>(block);
  }

  // Without reuse each value is an allocation of its own, whose bounds a sanitizer can watch.
  void place_values(bool reuse) {
    const auto bytes_of = [&](Value value) {
      return lowered_.graph[value].is<op::Constant>() ? 0 : lowered_.bytes(value);
    };
    const MemoryPlan plan = plan_memory(lowered_.graph, bytes_of, true);
    char* arena = reuse ? allocate(plan.total_bytes) : nullptr;
    for (Value value = 0; value < lowered_.graph.size(); ++value) {
      addresses_.push_back(reuse ? arena + plan.offsets[value] : allocate(bytes_of(value)));
    }
    clear_overflow();
  }

  void load_sources() {
    Scratch staging;
    for (Value value = 0; value < lowered_.graph.size(); ++value) {
      const Op& op = lowered_.graph[value].op;
      if (const auto* constant = std::get_if<op::Constant>(&op)) {
        const Storage storage = lowered_.storage[value];
        const Context context{stream_, storage.type,
                              storage.type == Type::kHalf ? overflow() : nullptr};
        memory_.push_back(device_.constants.get(*constant, storage, context, staging));
        addresses_[value] = memory_.back().get();
      } else if (const auto* variable = std::get_if<op::Variable>(&op)) {
        set_variable(value, variable->initial.data());
      } else if (std::holds_alternative<op::Input>(op)) {
        uploads_.try_emplace(value, device_, addresses_[value], lowered_.bytes(value));
      }
    }
  }

  void set_variable(Value value, const void* data) {
    CHECK_CUDA(cudaMemcpyAsync, addresses_[value], data, lowered_.bytes(value),
               cudaMemcpyHostToDevice, stream_);
    CHECK_CUDA(cudaStreamSynchronize, stream_);
  }

  void clear_overflow() const { CHECK_CUDA(cudaMemsetAsync, overflow(), 0, sizeof(int), stream_); }

  void enqueue_steps(const std::function<void(Value)>& after_each) const {
    if (has_half_) clear_overflow();
    for (Value value = 0; value < lowered_.graph.size(); ++value) {
      if (steps_[value]) steps_[value]();
      check(cudaGetLastError(), "launching " + op_name(lowered_.graph[value].op));
      after_each(value);
    }
    if (!has_half_) return;
    CHECK_CUDA(cudaMemcpyAsync, overflowed_.get(), overflow(), sizeof(int), cudaMemcpyDeviceToHost,
               stream_);
  }

  Device& device_;
  cudaStream_t stream_;
  Lowered lowered_;
  bool has_half_ = std::ranges::count(lowered_.storage, Type::kHalf, &Storage::type) > 0;
  Memory overflow_ = device_memory(sizeof(int));
  Memory overflowed_ = has_half_ ? pinned_memory(sizeof(int)) : nullptr;  // the host's copy
  std::vector<Memory> memory_;
  std::vector<void*> addresses_;
  std::map<Value, Upload> uploads_;
  std::vector<Step> steps_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<GpuProgram> make_program(Device& device, Lowered lowered, bool reuse_memory) {
  device.select();
  return std::make_unique<CudaProgram>(device, std::move(lowered), reuse_memory);
}

}  // namespace mvtta::cuda
