#include "backends/cuda/cudnn_parts.h"

#include "backends/cuda/shared_library.h"

namespace mvtta::cuda {
namespace {

void load_parts(const std::string& path) {
  const std::size_t suffix = path.rfind(".so");
  if (suffix == std::string::npos) return;  // The library is part of the program.
  for (const char* part : {"_graph", "_engines_precompiled", "_engines_runtime_compiled",
                           "_heuristic", "_ops", "_cnn"}) {
    load_library(std::string(path).insert(suffix, part));
  }
}

}  // namespace

void* load_cudnn(const std::string& path, int cuda_major) {
  try {
    void* library = load_library(path);
    load_parts(path);
    const auto cuda_version =
        reinterpret_cast<std::size_t (*)()>(or_fail(dlsym(library, "cudnnGetCudartVersion")));
    const int built_for = static_cast<int>(cuda_version() / 1000);
    if (built_for != cuda_major) fail("it was built for CUDA ", built_for);
    return library;
  } catch (const Error& error) {
    fail("cannot use cuDNN (", error.what(), "): install all of cuDNN 9 for CUDA ", cuda_major,
         ", such as the package nvidia-cudnn-cu", cuda_major);
  }
}

}  // namespace mvtta::cuda
