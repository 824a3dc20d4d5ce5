// libcudnn.so.9 is only a front. It loads its parts and cuBLASLt at the first call that needs them,
// and ends the process if one is missing. So we load them all beforehand, where a failure can be
// reported.
#pragma once

#include <string>

namespace mvtta::cuda {

// Loads cuDNN from `path`, or else from the system's search path. The Error says what to install
// if a part is missing, or if it was built for another major version of CUDA than `cuda_major`.
void* load_cudnn(const std::string& path, int cuda_major);

}  // namespace mvtta::cuda
