// Weights on the GPU, uploaded once however many graphs read them.
#pragma once

#include <map>

#include "backends/cuda/lowering.h"
#include "backends/cuda/resources.h"

namespace mvtta::cuda {

// The device's copies of constants. Each is made once, and lasts while any Program uses it.
class Constants {
 public:
  // A weight that outgrows 16 bits is an Error.
  Memory get(const op::Constant& constant, Storage storage, Context context, Scratch& staging);

 private:
  struct Copy {
    op::Constant constant;  // keeps the tensor alive, so that no other takes its address
    Storage storage;
    Memory memory;
  };

  std::multimap<const float*, std::weak_ptr<Copy>> copies_;
};

}  // namespace mvtta::cuda
