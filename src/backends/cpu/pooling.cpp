// Pooling and its gradients. Threads share out the lines of an image, or for a mean whole images.
#include <algorithm>

#include "backends/cpu/steps.h"

namespace mvtta::cpu {

Step make_step(const op::MaxPool& op, const Site& site) {
  const Sliding at = sliding(site.input(0).shape, op.window);
  return for_each(site.node.shape[0] * at.out_height, at.width * at.channels,
                  [=, pool = site.kernels.max_pool, x = site.floats(0), y = site.y()](Index line) {
                    pool(x, at, line, y);
                  });
}

// Where an image is flat, a window holds equal values and the first must win. A 3x3 convolution may
// have gone through Winograd's transform, whose rounding differs from one pixel to the next.
Step make_step(const op::MaxPoolWinners& op, const Site& site) {
  const auto* conv = std::get_if<op::Conv>(&site.input(0).op);
  const float noise = conv != nullptr && conv->window.size == 3 ? 1e-6F : 0;
  const Sliding at = sliding(site.input(0).shape, op.window);
  auto* winners = static_cast<std::uint8_t*>(site.result);
  return for_each(site.node.shape[0] * at.out_height, at.width * at.channels,
                  [=, find = site.kernels.max_pool_winners, x = site.floats(0)](Index line) {
                    find(x, at, line, noise, winners);
                  });
}

Step make_step(const op::MaxPoolGradient& op, const Site& site) {
  const Sliding at = sliding(site.node.shape, op.window);
  return for_each(
      site.node.shape[0] * at.height, at.width * at.channels,
      [=, route = site.kernels.max_pool_gradient, dy = site.floats(0), winners = site.bytes(1),
       dx = site.y()](Index line) { route(dy, winners, at, line, dx); });
}

// `finish` adds a bias to each row. Here every row goes to one place, which is also that bias, so
// the rows add up.
Step make_step(const op::AveragePool&, const Site& site) {
  const Index channels = site.node.channels();
  const Index pixels = site.input(0).rows() / site.node.rows();
  return for_each(site.node.rows(), pixels * channels,
                  [=, &kernels = site.kernels, x = site.floats(0), y = site.y()](Index image) {
                    float* mean = y + image * channels;
                    std::fill_n(mean, channels, 0);
                    kernels.finish(dense(x + image * pixels * channels, pixels, channels),
                                   {.y = mean, .stride = 0, .bias = mean}, 0, 0);
                    for (Index c = 0; c < channels; ++c) mean[c] /= pixels;
                  });
}

Step make_step(const op::AveragePoolGradient&, const Site& site) {
  const Index channels = site.node.channels();
  const Index pixels = site.node.rows() / site.input(0).rows();
  return for_each(site.node.rows(), channels, [=, dy = site.floats(0), dx = site.y()](Index pixel) {
    const float* from = dy + pixel / pixels * channels;
    for (Index c = 0; c < channels; ++c) dx[pixel * channels + c] = from[c] / pixels;
  });
}

}  // namespace mvtta::cpu
