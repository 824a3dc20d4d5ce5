// The CUDA back end, as the rest of the program sees it. This header needs no CUDA toolkit.
#pragma once

#include <functional>

#include "runtime/backend.h"

namespace mvtta {

// A Program that can show values which are no outputs, so that it can be checked.
class GpuProgram : public Program {
 public:
  // Copies `count` elements of a value, from `first` on.
  using Peek = std::function<std::vector<float>(Index first, Index count)>;

  // A run with the same kernels and memory as any other. `look` is called after each node but
  // the Constants.
  virtual void run_watched(const std::function<void(Value, const Peek&)>& look) = 0;

  // Whether any of its values is kept in 16 bits.
  virtual bool uses_16_bits() const = 0;
};

class GpuBackend : public Backend {
 public:
  // The name, and then the very card and its driver.
  virtual std::string identity() const = 0;

  virtual std::unique_ptr<GpuProgram> compile_for_gpu(const Graph& graph, bool reuse_memory) = 0;

  std::unique_ptr<Program> compile(const Graph& graph, bool reuse_memory) final {
    return compile_for_gpu(graph, reuse_memory);
  }
};

// Who computes convolutions and matrix products. All other kernels are always ours.
enum class CudaProducts { kLibraries, kHandWritten };

struct GpuSearch {
  std::string problem;  // why no GPU can be used, or "" if one can
  bool none_there;      // as opposed to one that something keeps us from using
};

GpuSearch search_for_gpu();

// A convolution's patches or tiles are several times as large as its images. So they are made for a
// few images at a time, in about this much memory.
constexpr Index kConvolutionBytes = 512 << 20;

// Under mpirun or srun, the ranks on a machine take its GPUs in turn.
std::unique_ptr<GpuBackend> make_cuda_backend(Precision precision, CudaProducts products,
                                              Index convolution_bytes = kConvolutionBytes);

}  // namespace mvtta
