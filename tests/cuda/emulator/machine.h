// A stand-in for a machine with an NVIDIA GPU, built against NVIDIA's headers. It checks our
// indices, barriers, waits and arguments. It says nothing of NVIDIA's own code, or of speed.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "core/index.h"

namespace emulator {

using mvtta::Index;

// The kinds of call that NVIDIA's libraries have different kernels for.
enum class Call {
  kProduct,
  kBatchedProduct,
  kProductWithBias,
  kProductWithRelu,
  kProductWithResidual,
  kProductWithMask,
  kConvolution,
  kFusedConvolution,
  kConvolutionGradient
};

// What a test may change, and what it may look at.
struct Machine {
  enum Declines { kNothing, kFusedCalls, kEverything };

  // One kind of call gives results that are too large by `error`, if they have enough rows.
  struct Fault {
    Call call = Call::kProduct;
    float error = 0;
    Index from_rows = 0;
    bool only_recorded = false;  // and only in a CUDA graph
  };

  int gpus = 1;
  int driver = CUDART_VERSION;
  Index memory = Index{8} << 30;
  Declines libraries_decline = kNothing;
  bool libraries_fail = false;  // with another status than "not supported"
  Fault fault;

  int current_gpu = 0;
  bool is_recording = false;
  Index library_calls = 0;
  Index faulty_calls = 0;
  Index launches = 0;  // of our own kernels
  Index allocations = 0;
  Index bytes_uploaded = 0;

  // Counts a library call, and returns its relative error.
  float note_call(Call call, Index rows) {
    const bool faulty = fault.error != 0 && call == fault.call && rows >= fault.from_rows &&
                        (is_recording || !fault.only_recorded);
    ++library_calls;
    faulty_calls += faulty ? 1 : 0;
    return faulty ? fault.error : 0;
  }
};

Machine& machine();
Index memory_in_use();

// Ends the process unless `rule` of NVIDIA's documentation is kept.
void require(bool kept, const char* rule);

// The whole range must lie within one allocation.
void require_device_memory(const void* start, Index bytes);

// The work is put off for as long as CUDA allows, so that a missing wait gives a wrong result.
void enqueue(cudaStream_t stream, std::function<void()> work);

// An array of float32 or float16 in device memory.
class Array {
 public:
  Array(const void* data, bool is_half, Index count);

  float operator[](Index i) const;
  void set(Index i, double value) const;

 private:
  void* data_;
  bool is_half_;
};

}  // namespace emulator
