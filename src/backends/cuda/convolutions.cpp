// Convolutions as matrix products, with a kernel of ours before or after them. Those kernels also
// finish the result, so its residual and its ReLU mask cost no pass of their own.
#include <algorithm>
#include <new>

#include "backends/cuda/products.h"

namespace mvtta::cuda {
namespace {

// Splits the batch into equal parts, each of about `most_bytes`.
int images_at_once(const Convolution& c, Index bytes_for_each, Index most_bytes) {
  const Index parts = (c.window.n * bytes_for_each + most_bytes - 1) / most_bytes;
  return static_cast<int>((c.window.n + parts - 1) / parts);
}

// The same convolution on some of the images.
struct Part {
  Convolution conv;
  Epilogue epilogue;

  Part(const Convolution& c, const Epilogue& whole, Type type, int first, int most)
      : conv(c), epilogue(whole) {
    const Sliding& w = c.window;
    const Index in = Index{first} * w.height * w.width * w.channels;
    const Index out = Index{first} * w.out_height * w.out_width * c.outputs;
    const Index result = c.result == Convolution::kY ? out : in;
    const bool saved_mask = whole.activation == Activation::kReluGradient;
    conv.window.n = std::min(most, w.n - first);
    conv.x = advanced(c.x, in * size_of(type));
    conv.y = advanced(c.y, out * size_of(type));
    epilogue.residual = advanced(whole.residual, result * size_of(type));
    epilogue.saved = advanced(whole.saved, result * (saved_mask ? 1 : size_of(type)));
  }
};

}  // namespace

void* Products::reformed_weight(const Convolution& convolution, int form, Index bytes,
                                const std::function<void(void*)>& make, std::vector<Step>& steps) {
  const bool constant = convolution.weight_is_constant;
  Memory own_memory;
  Memory& memory = constant ? reformed_weights_[{convolution.weight, form}] : own_memory;
  if (!memory) {
    memory = device_memory(bytes);
    if (constant) make(memory.get());
  }
  steps.emplace_back([=, kept = memory] {
    if (!constant) make(kept.get());
  });
  return memory.get();
}

// Any convolution is a linear layer on patches. They are padded to a multiple of 8 elements, so
// that even a first layer, with its three channels, runs on tensor cores.
Step Products::by_patches(Context context, const Convolution& convolution,
                          const Epilogue& epilogue) {
  const Convolution& c = convolution;
  const Sliding& w = c.window;
  const int length = padded(patch_length(w));
  const Index bytes_for_each = Index{w.out_height} * w.out_width * length * size_of(context.type);
  const bool sums_over_images = c.result == Convolution::kWeightGradient;
  const int images =
      sums_over_images ? w.n : images_at_once(c, bytes_for_each, device_.convolution_bytes);
  if (images * bytes_for_each / size_of(context.type) > kMaxElements) throw std::bad_alloc();
  const Memory memory = matrices_.at_least(images * bytes_for_each);
  void* patches = memory.get();

  std::vector<Step> steps;
  void* weight = c.weight;
  if (length != patch_length(w) && !sums_over_images) {  // Each filter is one patch of itself.
    const Sliding filters{c.outputs, w.size, w.size, w.channels, w.size, 1, 0, 1, 1};
    const auto pad = [=](void* result) { take_patches(context, c.weight, result, filters); };
    weight = reformed_weight(c, 0, Index{c.outputs} * length * size_of(context.type), pad, steps);
  }
  for (int first = 0; first < w.n; first += images) {
    const Part part(c, epilogue, context.type, first, images);
    const Sliding window = part.conv.window;
    MatrixProduct product = linear_product(c.result, patches, weight, part.conv.y,
                                           window.out_pixels(), length, c.outputs);
    if (sums_over_images) product.columns = product.c.row_stride = patch_length(w);
    if (c.result == Convolution::kInputGradient) {
      steps.push_back(multiply(context, product));
      steps.push_back(later(add_up_patches, context, patches, part.conv.x, window, part.epilogue));
    } else {
      steps.push_back(later(take_patches, context, part.conv.x, patches, window));
      steps.push_back(multiply(context, product, part.epilogue));
    }
  }
  return in_turn(steps, memory);
}

// A 3x3 convolution with a quarter of the multiplications: each of Winograd's 36 points is a linear
// layer on the transformed tiles. The input gradient is such a convolution too, from dy to dx.
Step Products::by_winograd(Context context, const Convolution& convolution,
                           const Epilogue& epilogue) {
  const Convolution& c = convolution;
  const Sliding& w = c.window;
  const bool forward = c.result == Convolution::kY;
  const int inputs = forward ? w.channels : c.outputs, outputs = forward ? c.outputs : w.channels;
  constexpr Index kPointBytes = kWinogradPoints * sizeof(float);
  const Index channel_bytes = Tiling{1, w.height, w.width}.tiles() * kPointBytes;
  const int images =
      images_at_once(c, channel_bytes * (inputs + outputs), device_.convolution_bytes);
  const Memory memory = matrices_.at_least(images * channel_bytes * (inputs + outputs));
  void* before = memory.get();
  void* after = advanced(before, images * channel_bytes * inputs);

  std::vector<Step> steps;
  const auto transform = [=](void* result) {
    winograd_filters(context.stream, c.weight, result, c.outputs, w.channels, !forward);
  };
  void* filters =
      reformed_weight(c, forward ? 1 : 2, kPointBytes * inputs * outputs, transform, steps);
  for (int first = 0; first < w.n; first += images) {
    const Part part(c, epilogue, context.type, first, images);
    const Tiling from{part.conv.window.n, w.height, w.width, inputs};
    const Tiling to{from.n, w.height, w.width, outputs};
    MatrixProduct product =
        linear_product(Convolution::kY, before, filters, after, from.tiles(), inputs, outputs);
    product.batch = kWinogradPoints;
    product.a.batch_stride = from.tiles() * inputs;
    product.b.batch_stride = inputs * outputs;
    product.c.batch_stride = from.tiles() * outputs;
    void *x = part.conv.x, *y = part.conv.y;
    steps.push_back(later(winograd_inputs, context.stream, forward ? x : y, before, from));
    steps.push_back(multiply(context, product));
    steps.push_back(
        later(winograd_outputs, context.stream, after, forward ? y : x, to, part.epilogue));
  }
  return in_turn(steps, memory);
}

}  // namespace mvtta::cuda
