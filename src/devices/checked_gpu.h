// A GPU whose numbers are used only after they have been held to the CPU's.
#pragma once

#include "backends/cuda/cuda_backend.h"

namespace mvtta {

enum class IfWrong { kStop, kUseCpu };

// Throws an Error unless the GPU passes a short test of every op. After that, the first run of each
// graph is repeated on the CPU: see cross_check.h. Under kUseCpu a difference is a warning, and the
// back end is the CPU from then on, in name too. Only Programs that have passed stay on the GPU.
std::unique_ptr<Backend> checked(std::unique_ptr<GpuBackend> gpu, IfWrong if_wrong);

}  // namespace mvtta
