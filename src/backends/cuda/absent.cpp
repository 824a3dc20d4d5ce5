// Takes the place of this folder in a build without the CUDA toolkit.
#include "backends/cuda/cuda_backend.h"
#include "core/error.h"

namespace mvtta {

GpuSearch search_for_gpu() {
  return {
      "this program was built without CUDA; with the toolkit, build it again by `make "
      "CMAKE_FLAGS=-DMVTTA_CUDA=ON`",
      true};
}

std::unique_ptr<GpuBackend> make_cuda_backend(Precision, CudaProducts, Index) {
  fail(search_for_gpu().problem);
}

}  // namespace mvtta
