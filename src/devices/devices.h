// Opens the back end that --device names.
#pragma once

#include "runtime/backend.h"

namespace mvtta {

Precision parse_precision(const std::string& name);  // "strict" or "fast"

// Whether a GPU's results are checked before they are used: see checked_gpu.h.
enum class SelfTest { kRun, kSkip };

// `device` is "cpu", "reference", "cuda", "cuda-handwritten" (without cuDNN and cuBLAS), or "auto":
// "cuda" where that works, and else "cpu".
std::unique_ptr<Backend> open_backend(const std::string& device, Precision precision,
                                      SelfTest self_test = SelfTest::kRun);

}  // namespace mvtta
