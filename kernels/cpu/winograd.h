// The three transforms of Winograd convolution. graph/winograd_matrices.h has the formula.
#pragma once

#include "cpu/epilogue.h"
#include "graph/winograd_matrices.h"

namespace mvtta::cpu::MVTTA_ISA {

// Once unrolled, the zeros and ones of the constant row cost nothing.
template <Index kSize>
MVTTA_INLINE Floats dot(const float (&row)[kSize], const Floats (&x)[kSize]) {
  Floats sum = splat(-0.0F);  // unlike +0, adding it changes nothing, so the compiler drops it
  MVTTA_UNROLL for (Index i = 0; i < kSize; ++i) {
    if (row[i] == 1) sum += x[i];
  }
  MVTTA_UNROLL for (Index i = 0; i < kSize; ++i) {
    if (row[i] != 0 && row[i] != 1) sum += row[i] * x[i];
  }
  return sum;
}

// M x M^T, where read(i, j) gives x and write(i, j, value) takes the result.
template <Index kOut, Index kIn, class Read, class Write>
MVTTA_INLINE void transform(const float (&m)[kOut][kIn], Read read, Write write) {
  Floats half[kOut][kIn];
  MVTTA_UNROLL for (Index j = 0; j < kIn; ++j) {
    Floats column[kIn];
    MVTTA_UNROLL for (Index i = 0; i < kIn; ++i) column[i] = read(i, j);
    MVTTA_UNROLL for (Index i = 0; i < kOut; ++i) half[i][j] = dot(m[i], column);
  }
  MVTTA_UNROLL for (Index i = 0; i < kOut; ++i) {
    MVTTA_UNROLL for (Index j = 0; j < kOut; ++j) write(i, j, dot(m[j], half[i]));
  }
}

// A tile's top left output. Tiles count through the batch, row by row.
struct Corner {
  Index row;
  Index column;
  Index pixel;
  Index right;  // what a step to the right adds to `pixel`
  Index down;
};

MVTTA_INLINE Corner corner_of(const Tiling& at, Index tile) {
  const Index across = (at.width + 3) / 4;
  const Index down = (at.height + 3) / 4;
  const Index row = tile / across % down * 4;
  const Index column = tile % across * 4;
  const Index pixel = (tile / (across * down) * at.height + row) * at.width + column;
  if (!at.turned) return {row, column, pixel, 1, at.width};
  return {row, column, at.images * at.height * at.width - 1 - pixel, -1, -at.width};
}

// The three kernels take whole vectors only: the channels are a multiple of 16.
MVTTA_KERNEL void winograd_weight(const float* taps, Index channels, float* points, Index stride) {
  for (Index c = 0; c < channels; c += kLanes) {
    transform(
        kWeightTransform, [&](Index i, Index j) { return load(taps + (i * 3 + j) * channels + c); },
        [&](Index i, Index j, Floats value) { store(points + (i * 6 + j) * stride + c, value); });
  }
}

MVTTA_KERNEL void winograd_input(const float* x, const Tiling& tiling, Index tile, float* points,
                                 Index stride) {
  const Tiling at = tiling;
  const Corner corner = corner_of(at, tile);
  const auto transform_all = [&](auto is_inside) {
    for (Index c = 0; c < at.channels; c += kLanes) {
      const auto read = [&](Index i, Index j) {
        const Index pixel = corner.pixel + (i - 1) * corner.down + (j - 1) * corner.right;
        return is_inside(i, j) ? load(x + pixel * at.channels + c) : Floats{};
      };
      transform(kInputTransform, read, [&](Index i, Index j, Floats value) {
        store(points + (i * 6 + j) * stride + c, value);
      });
    }
  };
  const auto is_inside = [&](Index i, Index j) {
    const Index row = corner.row + i - 1;
    const Index column = corner.column + j - 1;
    return row >= 0 && row < at.height && column >= 0 && column < at.width;
  };
  if (is_inside(0, 0) && is_inside(5, 5)) return transform_all([](Index, Index) { return true; });
  transform_all(is_inside);
}

MVTTA_KERNEL void winograd_output(const float* points, Index stride, const Tiling& tiling,
                                  Index tile, const Output& output, Index first_channel,
                                  Index channels) {
  const Tiling at = tiling;
  const Output out = output;
  const Corner corner = corner_of(at, tile);
  with_activation(out.activation, [&]<Activation kKind>() {
    for (Index c = 0; c < channels; c += kLanes) {
      const auto read = [&](Index i, Index j) { return load(points + (i * 6 + j) * stride + c); };
      transform(kOutputTransform, read, [&](Index i, Index j, Floats sum) {
        if (corner.row + i >= at.height || corner.column + j >= at.width) return;
        const Index start = (corner.pixel + i * corner.down + j * corner.right) * out.stride;
        finish_vector<kKind>(sum, out, start + first_channel + c, first_channel + c, kLanes);
      });
    }
  });
}

}  // namespace mvtta::cpu::MVTTA_ISA
