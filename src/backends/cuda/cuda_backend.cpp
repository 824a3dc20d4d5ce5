#include "backends/cuda/cuda_backend.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>

#include "backends/cuda/program.h"
#include "core/error.h"
#include "core/progress.h"

namespace mvtta {
namespace cuda {
namespace {

// This process's number among those on its machine, from Open MPI, MPICH, MVAPICH or Slurm.
// Slurm comes last: under mpirun within a Slurm job, all ranks inherit one SLURM_LOCALID.
int local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const char* rank = std::getenv(name)) return std::max(0, std::atoi(rank));
  }
  return 0;
}

// "nvidia-h100-80gb-hbm3"
std::string model_name(std::string name) {
  for (char& c : name) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? std::tolower(c) : '-';
  return name;
}

int driver_version() {
  int version = 0;
  return cudaDriverGetVersion(&version) == cudaSuccess ? version : 0;
}

template <class Library, class... Arguments>
void load(std::optional<Library>& library, const char* otherwise, Arguments... arguments) {
  try {
    library.emplace(arguments...);
  } catch (const Error& error) {
    warn(concat(error.what(), "; ", otherwise));
  }
}

class CudaBackend : public GpuBackend {
 public:
  CudaBackend(Precision precision, CudaProducts products, Index convolution_bytes)
      : precision_(precision) {
    device_.convolution_bytes = convolution_bytes;
    int count = 0;
    CHECK_CUDA(cudaGetDeviceCount, &count);
    device_.number = local_rank() % count;
    device_.select();
    CHECK_CUDA(cudaGetDeviceProperties, &card_, device_.number);
    device_.stream = make_stream();
    device_.upload_stream = make_stream();
    device_.side_stream = make_stream();
    if (products == CudaProducts::kLibraries) {
      load(device_.cublas, "products take the slower hand-written kernel");
    }
    if (device_.cublas && precision == Precision::kFast) {
      load(device_.cudnn, "convolutions take a slower way", device_.stream.get());
    }
    stop_cleaning_up_at_exit();
  }

  std::string name() const override {
    return concat("cuda-", model_name(card_.name), "-",
                  device_.cudnn ? device_.cudnn->version() + "-" : "",
                  device_.cublas ? device_.cublas->version() : "handwritten",
                  precision_ == Precision::kFast ? "-fast" : "-strict");
  }

  // CUDA tells only which version of itself the driver supports. Linux has the driver's own.
  std::string identity() const override {
    std::string driver;
    std::getline(std::ifstream("/proc/driver/nvidia/version"), driver);
    const char* tf32 =
        std::getenv("NVIDIA_TF32_OVERRIDE");  // which changes the libraries' arithmetic
    return concat(name(), ' ', std::string_view(card_.uuid.bytes, sizeof card_.uuid.bytes), ' ',
                  driver_version(), ' ', driver, ' ', tf32 != nullptr ? tf32 : "");
  }

  Precision precision() const override { return precision_; }

  // Enough to fill a large GPU, yet a small data set still has batches to decode in its shadow.
  Index preferred_batch() const override { return 128; }

  bool pads_batches() const override { return true; }

  // With the default checkpoints, ODIN's gradients run from about 1e-9 to 1e-3. Times 2^16, they
  // lie within float16's normal range, 6e-5 to 6e4, with room to spare above.
  float gradient_scale() const override { return precision_ == Precision::kFast ? 1 << 16 : 1; }

  std::unique_ptr<GpuProgram> compile_for_gpu(const Graph& graph, bool reuse_memory) override {
    return make_program(device_, lower(graph, precision_), reuse_memory);
  }

 private:
  Precision precision_;
  cudaDeviceProp card_{};
  Device device_;
};

}  // namespace
}  // namespace cuda

GpuSearch search_for_gpu() {
  const int driver = cuda::driver_version();
  if (driver == 0) return {"no NVIDIA driver was found", true};
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    return {concat("the NVIDIA driver is too old: it supports CUDA ", driver / 1000, '.',
                   driver % 1000 / 10, ", and this build needs CUDA ", CUDART_VERSION / 1000),
            false};
  }
  if (status == cudaSuccess) return {count > 0 ? "" : "no GPU was found", count == 0};
  return {cudaGetErrorString(status),
          status == cudaErrorNoDevice || status == cudaErrorStubLibrary};
}

std::unique_ptr<GpuBackend> make_cuda_backend(Precision precision, CudaProducts products,
                                              Index convolution_bytes) {
  const std::string problem = search_for_gpu().problem;
  if (!problem.empty()) fail(problem);
  return std::make_unique<cuda::CudaBackend>(precision, products, convolution_bytes);
}

}  // namespace mvtta
