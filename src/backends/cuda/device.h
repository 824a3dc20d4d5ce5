// One GPU, with its streams, libraries and weights.
#pragma once

#include <optional>
#include <set>

#include "backends/cuda/constants.h"
#include "backends/cuda/libraries.h"

namespace mvtta::cuda {

// What all Programs on one GPU share.
struct Device {
  int number = 0;
  Stream stream;         // all computing, in order
  Stream upload_stream;  // inputs, which travel while the other stream computes
  Stream side_stream;    // checks, which run beside the work that they check
  std::optional<Cublas> cublas;
  std::optional<Cudnn> cudnn;
  Constants constants;
  Index convolution_bytes = 0;     // as in make_cuda_backend()
  std::set<std::string> reported;  // so that each warning is given once

  // CUDA keeps the current device for each host thread.
  void select() const { CHECK_CUDA(cudaSetDevice, number); }
};

}  // namespace mvtta::cuda
