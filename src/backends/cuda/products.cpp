#include "backends/cuda/products.h"

#include "core/error.h"
#include "core/progress.h"

namespace mvtta::cuda {
namespace {

// What a library that fused `done` has left for our kernel.
Epilogue rest_of(Epilogue epilogue, const Epilogue& done) {
  if (done.bias != nullptr) epilogue.bias = nullptr;
  if (done.residual != nullptr) epilogue.residual = nullptr;
  if (done.activation != Activation::kNone) epilogue.activation = Activation::kNone;
  return epilogue;
}

bool is_empty(const Epilogue& epilogue) {
  return epilogue.bias == nullptr && epilogue.residual == nullptr &&
         epilogue.activation == Activation::kNone;
}

}  // namespace

MatrixProduct linear_product(Convolution::Result result, void* x, void* weight, void* y, int rows,
                             int inputs, int outputs) {
  if (result == Convolution::kY) {  // y = x w'
    return {{x, inputs}, transposed({weight, inputs}), {y, outputs}, rows, outputs, inputs};
  }
  if (result == Convolution::kInputGradient) {  // dx = dy w
    return {{y, outputs}, {weight, inputs}, {x, inputs}, rows, inputs, outputs};
  }
  return {transposed({y, outputs}),
          {x, inputs},
          {weight, inputs},
          outputs,
          inputs,
          rows};  // dw = dy' x
}

Step Products::through_library(const Plan& plan, const Epilogue& fusable, const Epilogue& epilogue,
                               Context context, Result result) {
  Step product;
  try {
    product = plan(fusable);
    product();
  } catch (const Declined& refusal) {
    CHECK_CUDA(cudaStreamSynchronize, context.stream);  // A fault on the device is no refusal.
    const bool was_fused = !is_empty(fusable);
    const std::string outcome =
        was_fused ? "such layers get their bias, ReLU or mask in a pass of its own"
                  : "such layers take a slower way";
    if (device_.reported.insert(outcome).second) warn(concat(refusal.what(), "; ", outcome));
    return was_fused ? through_library(plan, {}, epilogue, context, result) : Step{};
  }
  const Epilogue rest = rest_of(epilogue, fusable);
  if (is_empty(rest)) return product;
  return [=] {
    product();
    apply_epilogue(context, result.data, rest, result.data, result.rows, result.columns);
  };
}

Step Products::multiply(Context context, const MatrixProduct& product, const Epilogue& epilogue) {
  if (device_.cublas) {
    const Plan plan = [&](const Epilogue& fused) {
      return device_.cublas->plan(context, product, fused, workspace_);
    };
    const Result result{product.c.data, product.rows, product.columns};
    Step step = through_library(plan, Cublas::fusable(epilogue), epilogue, context, result);
    if (step) return step;
  }
  return [=] { cuda::multiply(context, product, epilogue); };
}

Step Products::by_cudnn(Context context, const Convolution& convolution, const Epilogue& epilogue) {
  const Convolution& c = convolution;
  const Plan plan = [&](const Epilogue& fused) {
    return device_.cudnn->plan(c, fused, workspace_);
  };
  const Result result = c.result == Convolution::kY
                            ? Result{c.y, c.window.out_pixels(), c.outputs}
                            : Result{c.x, c.window.in_pixels(), c.window.channels};
  return through_library(plan, Cudnn::fusable(c, epilogue), epilogue, context, result);
}

// In float32, Winograd's way saves three quarters of the multiplications. In 16 bits it would round
// too much, and cuDNN's kernels run on tensor cores without any copy. Patches serve all the rest.
Step Products::convolve(Context context, const Convolution& convolution, const Epilogue& epilogue) {
  const Convolution& c = convolution;
  const Sliding& w = c.window;
  const bool half = context.type == Type::kHalf;
  if (w.size == 1 && w.stride == 1 && w.padding == 0) {  // a linear layer on each pixel
    return multiply(
        context, linear_product(c.result, c.x, c.weight, c.y, w.in_pixels(), w.channels, c.outputs),
        epilogue);
  }
  if (!device_.cublas) return [=] { cuda::convolve(context, convolution, epilogue); };

  const bool is_wide = w.channels % 8 == 0 && c.outputs % 8 == 0;
  if (is_wide && c.result != Convolution::kWeightGradient) {
    if (!half && w.size == 3 && w.stride == 1 && w.padding == 1) {
      return by_winograd(context, c, epilogue);
    }
    if (half && device_.cudnn) {
      if (Step step = by_cudnn(context, c, epilogue)) return step;
    }
  }
  return by_patches(context, c, epilogue);
}

}  // namespace mvtta::cuda
