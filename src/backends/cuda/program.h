// From a lowered graph to the kernel launches that run it.
#pragma once

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/device.h"

namespace mvtta::cuda {

// The work of each node, or an empty Step for a source. `addresses` says where each value lies on
// the device. *overflow is set by a run in which a value outgrows 16 bits.
std::vector<Step> make_steps(Device& device, const Lowered& lowered,
                             const std::vector<void*>& addresses, int* overflow);

std::unique_ptr<GpuProgram> make_program(Device& device, Lowered lowered, bool reuse_memory);

}  // namespace mvtta::cuda
