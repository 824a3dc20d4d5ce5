// Holds one run of a graph on the GPU to what the CPU computes. Drivers, libraries and cards come
// in more combinations than anyone can test beforehand, and the libraries pick their kernels by
// size. So the one sure test is the job's own graph, on its own input, at its own batch size.
//
// Each layer is repeated on the CPU from the GPU's own inputs to it. That fixes the decisions of
// the ReLUs and lets no rounding pile up, so a gradient can be held as tightly as anything else.
// The features are also computed from the image on, and held to the limits that the manual
// promises.
#pragma once

#include "backends/cuda/cuda_backend.h"

namespace mvtta {

// Whether the graph starts from images, and so holds a backbone.
bool takes_images(const Graph& graph);

struct CrossCheck {
  std::string fault;        // such as "features is off by 0.3", or "" if all is within its limit
  bool conclusive = false;  // not if a product had only zeros to work on, or something overflowed
};

// `program` is `graph` on the GPU, with its inputs written. Afterwards it has run.
CrossCheck cross_check(GpuProgram& program, const Graph& graph);

}  // namespace mvtta
