#include "devices/devices.h"

#include <new>

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/reference/reference_backend.h"
#include "core/error.h"
#include "core/progress.h"
#include "devices/checked_gpu.h"

namespace mvtta {
namespace {

std::unique_ptr<Backend> open_gpu(Precision precision, CudaProducts products, SelfTest self_test,
                                  IfWrong if_wrong = IfWrong::kStop) {
  try {
    std::unique_ptr<GpuBackend> gpu = make_cuda_backend(precision, products);
    if (self_test == SelfTest::kSkip) return gpu;
    return checked(std::move(gpu), if_wrong);
  } catch (const std::bad_alloc&) {
    fail("cannot use a GPU: it has no free memory");
  } catch (const Error& error) {
    fail("cannot use a GPU: ", error.what());
  }
}

std::unique_ptr<Backend> open_best(Precision precision, SelfTest self_test) {
  try {
    if (!search_for_gpu().none_there) {
      return open_gpu(precision, CudaProducts::kLibraries, self_test, IfWrong::kUseCpu);
    }
  } catch (const Error& error) {
    warn(concat(error.what(), "; using the CPU"));
  }
  return make_cpu_backend(precision);
}

}  // namespace

Precision parse_precision(const std::string& name) {
  if (name != "strict" && name != "fast") fail("there is no precision named ", name);
  return name == "fast" ? Precision::kFast : Precision::kStrict;
}

std::unique_ptr<Backend> open_backend(const std::string& device, Precision precision,
                                      SelfTest self_test) {
  if (device == "auto") return open_best(precision, self_test);
  if (device == "cpu") return make_cpu_backend(precision);
  if (device == "reference") return make_reference_backend();
  if (device == "cuda") return open_gpu(precision, CudaProducts::kLibraries, self_test);
  if (device == "cuda-handwritten")
    return open_gpu(precision, CudaProducts::kHandWritten, self_test);
  fail("there is no device named ", device);
}

}  // namespace mvtta
