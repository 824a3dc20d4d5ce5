// Matrix products and convolutions on the GPU, where nearly all of a network's time goes.
#pragma once

#include "backends/cuda/device.h"

namespace mvtta::cuda {

// Gives each product to cuBLASLt or cuDNN, or to our own kernels where they are absent or decline.
// To find out, it runs the library once, on whatever the product's memory holds.
class Products {
 public:
  explicit Products(Device& device) : device_(device) {}

  Step multiply(Context context, const MatrixProduct& product, const Epilogue& epilogue = {});
  Step convolve(Context context, const Convolution& convolution, const Epilogue& epilogue = {});

 private:
  struct Result {
    void* data;
    int rows, columns;
  };
  using Plan = std::function<Step(const Epilogue& fused)>;

  // These two are empty if the library declines.
  Step through_library(const Plan& plan, const Epilogue& fusable, const Epilogue& epilogue,
                       Context context, Result result);
  Step by_cudnn(Context context, const Convolution& convolution, const Epilogue& epilogue);

  // convolutions.cpp: two ways to make matrix products of a convolution.
  Step by_patches(Context context, const Convolution& convolution, const Epilogue& epilogue);
  Step by_winograd(Context context, const Convolution& convolution, const Epilogue& epilogue);

  // The convolution's weight in the form that `make` gives it. A constant is made once, now. Any
  // other is made in each run, by a step that is added to `steps`.
  void* reformed_weight(const Convolution& convolution, int form, Index bytes,
                        const std::function<void(void* result)>& make, std::vector<Step>& steps);

  Device& device_;
  Scratch workspace_;  // the libraries'
  Scratch matrices_;   // patches, or transformed tiles
  std::map<std::pair<void*, int>, Memory> reformed_weights_;
};

// y [rows, outputs] = x [rows, inputs] times the transpose of weight [outputs, inputs], or one of
// its gradients. As in a Convolution, y holds dy for those.
MatrixProduct linear_product(Convolution::Result result, void* x, void* weight, void* y, int rows,
                             int inputs, int outputs);

}  // namespace mvtta::cuda
