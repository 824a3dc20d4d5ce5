// 3x3 convolution on tiles of 4x4 outputs (graph/winograd_matrices.h has the formula). Once tiles
// and filters are transformed, each of the 36 points is a matrix product of its own, over channels.
#include <algorithm>

#include "backends/cpu/steps.h"
#include "core/threads.h"

namespace mvtta::cpu {
namespace {

// Points that lie a multiple of 4 KiB apart would all compete for one set of the cache.
constexpr Index padded(Index floats) { return round_up(floats, 32) + 16; }

// The columns run [group][point][channel within the group], which is the order of their use.
// For the gradient, inputs and outputs swap.
std::shared_ptr<Packed> transform_filters(const Site& site, const Tensor& weight, Form form) {
  const Kernels& kernels = site.kernels;
  const bool forward = form == Form::kWinogradForward;
  const Index inputs = weight.shape()[forward ? 1 : 0];
  const Index outputs = weight.shape()[forward ? 0 : 1];
  const Index groups = divide_up(outputs, kGroup);
  auto packed =
      std::make_shared<Packed>(kernels, groups * kWinogradPoints * kGroup, inputs, site.int16);
  parallel_for(groups, [&](Index group) {
    const Index count = std::min(kGroup, outputs - group * kGroup);
    const Index stride = padded(count * inputs);
    thread_local Buffer scratch;
    float* points = scratch.reserve(kWinogradPoints * stride + 9 * inputs);
    float* taps = points + kWinogradPoints * stride;  // [9, inputs]
    for (Index i = 0; i < count; ++i) {
      const float* filter = weight.data() + (group * kGroup + i) * (forward ? inputs : 1) * 9;
      kernels.transpose({filter, inputs, 9, forward ? 9 : outputs * 9}, taps, inputs);
      kernels.winograd_weight(taps, inputs, points + i * inputs, stride);
    }
    for (Index point = 0; point < kWinogradPoints; ++point) {
      packed->set((group * kWinogradPoints + point) * kGroup,
                  dense(points + point * stride, count, inputs));
    }
  });
  return packed;
}

// The gradient is a convolution too, with each filter turned half round. Turning the images
// instead comes to the same, and lets both directions use one set of transformed filters.
struct Convolution {
  const float* x;
  Tiling at;
  std::shared_ptr<const Packed> filters;
  bool transposed;  // the filters are the forward pass's, with inputs and outputs not yet swapped
  Output out;

  Panels filters_at(Index point, Index first, Index count) const {
    return transposed ? filters->transposed_panels(first, point * kGroup, kWinogradPoints * kGroup)
                      : filters->panels(first * kWinogradPoints + point * kGroup, count);
  }
};

// A block's transformed tiles: one matrix [tiles, channels] for each point.
class TransformedTiles {
 public:
  TransformedTiles(const float* x, const Tiling& at, const Block& block, const Packed& filters)
      : tiles_(block.rows),
        words_(filters.int16 ? filters.words : at.channels),
        stride_(padded(tiles_ * words_)) {
    const Kernels& kernels = filters.kernels;
    const Index one_stride = padded(at.channels);
    thread_local Buffer scratch;
    points_ = scratch.reserve(kWinogradPoints * (stride_ + one_stride + tiles_));
    float* one_tile = points_ + kWinogradPoints * stride_;
    if (filters.int16) scales_ = one_tile + kWinogradPoints * one_stride;
    for (Index t = 0; t < tiles_; ++t) {
      if (filters.int16) {
        kernels.winograd_input(x, at, block.row + t, one_tile, one_stride);
        kernels.quantize_inputs({one_tile, kWinogradPoints, at.channels, one_stride},
                                points_ + t * words_, stride_, scales_ + t, tiles_);
      } else {
        kernels.winograd_input(x, at, block.row + t, points_ + t * words_, stride_);
      }
    }
  }

  Matrix at_point(Index point) const {
    const float* scales = scales_ == nullptr ? nullptr : scales_ + point * tiles_;
    return {points_ + point * stride_, tiles_, words_, words_, 1, scales};
  }

 private:
  Index tiles_;
  Index words_;
  Index stride_;
  float* points_;
  float* scales_ = nullptr;
};

// Winograd's three stages: transform the tiles, multiply at each point, and transform back.
void convolve_block(const Convolution& conv, const Block& block) {
  const Kernels& kernels = conv.filters->kernels;
  const TransformedTiles tiles(conv.x, conv.at, block, *conv.filters);
  const Index stride = padded(block.rows * kGroup);
  thread_local Buffer scratch;
  float* sums = scratch.reserve(kWinogradPoints * stride);  // [point][tile][channel]
  for (Index first = block.column; first < block.column + block.columns; first += kGroup) {
    const Index count = std::min(kGroup, block.column + block.columns - first);
    for (Index point = 0; point < kWinogradPoints; ++point) {
      const Panels panels = conv.filters_at(point, first, count);
      kernels.multiply(tiles.at_point(point), panels, {sums + point * stride, kGroup}, 0, 0);
    }
    for (Index t = 0; t < block.rows; ++t) {
      kernels.winograd_output(sums + t * kGroup, stride, conv.at, block.row + t, conv.out, first,
                              count);
    }
  }
}

}  // namespace

// Transformed filters are four times as large. Below 3x3 tiles an image, reading them costs more
// than the multiplications that they save.
bool suits_winograd(Window window, const Site& site) {
  const Shape& shape = site.node.shape;
  return window.size == 3 && window.stride == 1 && window.padding == 1 &&
         site.constant_weight() != nullptr && std::min(shape[1], shape[2]) > 8 &&
         site.input(0).channels() % 16 == 0 && shape[3] % 16 == 0;
}

Step winograd_step(const op::Product& op, const Site& site, Form form) {
  const Shape& image = site.input(op.kX).shape;
  const bool backward = form == Form::kWinogradBackward;
  const bool shared = backward && shares_packing(image[3], site.node.channels(), site.int16);
  const Form kept = shared ? Form::kWinogradForward : form;
  const auto filters =
      site.weights.get<Packed>(*site.constant_weight(), kept,
                               [&](const Tensor& w) { return transform_filters(site, w, kept); });
  const Tiling at = {image[0], image[1], image[2], image[3], backward};
  const Convolution conv = {site.floats(op.kX), at, filters, shared, site.output(op)};
  const Index tiles = at.images * divide_up(at.height, 4) * divide_up(at.width, 4);
  // Short blocks stay in cache between the three stages; tall ones read large filters less often.
  const Index most_tiles =
      filters->columns * filters->words <= (1 << 20) ? 30 : (shared ? 204 : 66);
  return [=] {
    for_each_block(tiles, conv.out.stride, most_tiles,
                   [&](const Block& block) { convolve_block(conv, block); });
  };
}

}  // namespace mvtta::cpu
