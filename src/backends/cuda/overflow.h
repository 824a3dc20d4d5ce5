// Where a run must look for values that have outgrown 16 bits.
//
// Such a value becomes an infinity, and most ops pass that on as an infinity or a NaN until it is
// converted to float32, where it is seen. ReLU, pooling and softmax can make it vanish. Our own
// kernels look at what they read, but a ReLU that a library has fused into a product does not. So
// the inputs of those products are read once more, except where it is certain to be seen anyway.
#pragma once

#include "backends/cuda/lowering.h"

namespace mvtta::cuda {

// For each node, the inputs to look at.
std::vector<std::vector<Value>> inputs_to_check(const Lowered& lowered);

}  // namespace mvtta::cuda
