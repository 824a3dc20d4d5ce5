// Products through NVIDIA's libraries. Constructors throw an Error if the library cannot be used.
#pragma once

#include <map>

#include "backends/cuda/resources.h"
#include "core/error.h"
#include "kernels/cuda/kernels.h"

struct cublasLtContext;
struct cudnnContext;

namespace mvtta::cuda {

// Thrown by plan(), or by the first run of its Step, if the library says "not supported". Only then
// may the work be done another way: any other status means that something is broken.
struct Declined : Error {
  using Error::Error;
};

class Cublas {
 public:
  Cublas();
  std::string version() const;

  // The part of an epilogue that plan() can do inside the product.
  static Epilogue fusable(const Epilogue& epilogue);

  Step plan(Context context, const MatrixProduct& product, const Epilogue& epilogue,
            Scratch& workspace) const;

 private:
  std::shared_ptr<cublasLtContext> handle_;
};

// For 16-bit convolutions and their input gradients. It needs cuBLASLt to have been loaded.
class Cudnn {
 public:
  explicit Cudnn(cudaStream_t stream);
  std::string version() const;

  static Epilogue fusable(const Convolution& convolution, const Epilogue& epilogue);

  Step plan(const Convolution& convolution, const Epilogue& epilogue, Scratch& workspace);

 private:
  std::shared_ptr<cudnnContext> handle_;
  std::map<std::vector<int>, std::shared_ptr<void>> plans_;  // by sizes, since layers repeat
};

}  // namespace mvtta::cuda
