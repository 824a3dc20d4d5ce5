// What the fused attention and its gradient share. In both, each warp keeps 16 tokens of one head
// in its registers, and the block walks over all tokens of that head a tile at a time.
#pragma once

#include "kernels/cuda/tensor_cores.cuh"

namespace mvtta::cuda {

constexpr int kWidth = kFusedAttentionWidth;
constexpr int kSquares = kWidth / 16;
constexpr int kTileTokens = 16 * kBlock / kWarp;

// Scores are kept without their factor 1 / sqrt(width), which goes into the exponent instead:
// exp(score / sqrt(width)) = exp2(score * kExponentScale).
constexpr float kScoreScale = 1.0F / 8;
constexpr float kExponentScale = 1.44269504F * kScoreScale;

// One head's channels of all tokens of an image: a matrix [count, kWidth] in device memory.
struct HeadMatrix {
  __half* data;
  int stride, count;
};

// 16 tokens [16, kWidth] in a warp's registers.
template <class T>
struct Strip {
  Square<T> squares[kSquares];
};

// The image, the head and the 16 tokens that this warp works on, of `count` in all.
struct Share {
  int image, head, first;

  __device__ Share(int heads, int count) {
    const int blocks = divide_up(count, kTileTokens), block = blockIdx.x;
    image = block / (blocks * heads);
    head = block / blocks % heads;
    first = block % blocks * kTileTokens + threadIdx.x / kWarp * 16;
  }

  // In a tensor [n, count, parts, heads, kWidth].
  __device__ HeadMatrix matrix(const __half* tensor, int count, int heads, int parts = 1,
                               int part = 0) const {
    const int stride = parts * heads * kWidth;
    return {const_cast<__half*>(tensor) + image * count * stride + (part * heads + head) * kWidth,
            stride, count};
  }

  // Calls visit(pair of the strip, its address, its row) for those of the tokens that exist.
  template <class T, class Visit>
  __device__ void for_each_pair(Strip<T>& strip, HeadMatrix matrix, Visit visit) const {
#pragma unroll
    for (int i = 0; i < 4 * kSquares; ++i) {
      const int token = first + lane_row() + 8 * (i % 2);
      if (token >= matrix.count) continue;
      visit(strip.squares[i / 4].halves[i / 2 % 2].rows[i % 2],
            matrix.data + token * matrix.stride + i / 2 * 8 + lane_column(), i % 2);
    }
  }

  __device__ Strip<__half> read(HeadMatrix matrix) const {
    Strip<__half> strip{};
    for_each_pair(strip, matrix, [](Pair& pair, const __half* address, int) {
      pair = *reinterpret_cast<const Pair*>(address);
    });
    return strip;
  }

  // With a factor for each of this lane's two rows.
  __device__ void write(Strip<float>& strip, Floats<2> factors, HeadMatrix matrix) const {
    for_each_pair(strip, matrix, [&](Floats<2> pair, __half* address, int row) {
      store<2>(address, {pair[0] * factors[row], pair[1] * factors[row]});
    });
  }
};

// Some tokens in shared memory. Eight spare columns put neighbouring rows in different banks.
struct alignas(16) Tile {
  static constexpr int kStride = kWidth + 8;
  __half values[kTileTokens][kStride];

  // Only starts the copy. Places past the last token repeat it, and must get no weight.
  __device__ void fetch(HeadMatrix matrix, int first) {
    for (int at = threadIdx.x * 8; at < kTileTokens * kWidth; at += kBlock * 8) {
      const int token = first + at / kWidth < matrix.count ? first + at / kWidth : matrix.count - 1;
      __pipeline_memcpy_async(&values[at / kWidth][at % kWidth],
                              matrix.data + token * matrix.stride + at % kWidth, 16);
    }
  }

  // [16, 16]: the product of each token of the strip with each of the 16 from `first` on.
  __device__ Square<float> products(const Strip<__half>& strip, int first) const {
    Square<float> result{};
    for (int c = 0; c < kSquares; ++c) {
      multiply_add(result, strip.squares[c], load_square<false>(&values[first][16 * c], kStride));
    }
    return result;
  }

  // sums += weights [16, 16] times the 16 tokens from `first` on
  __device__ void mix(Strip<float>& sums, const Square<float>& weights, int first) const {
    const Square<__half> narrow = rounded(weights);
    for (int c = 0; c < kSquares; ++c) {
      multiply_add(sums.squares[c], narrow, load_square<true>(&values[first][16 * c], kStride));
    }
  }
};

// Two matrices are walked together, and each has two tiles: one travels while the other is read.
struct Tiles {
  Tile a[2], b[2];

  // Calls visit(tile of a, tile of b, their first token). The whole block must come here.
  template <class Visit>
  __device__ void walk(HeadMatrix from_a, HeadMatrix from_b, Visit visit) {
    const auto fetch = [&](int side, int first) {
      a[side].fetch(from_a, first);
      b[side].fetch(from_b, first);
      __pipeline_commit();
    };
    fetch(0, 0);
    for (int first = 0, side = 0; first < from_a.count; first += kTileTokens, side = 1 - side) {
      __pipeline_wait_prior(0);
      __syncthreads();  // This side has arrived, and nobody reads the other any more.
      if (first + kTileTokens < from_a.count) fetch(1 - side, first + kTileTokens);
      visit(a[side], b[side], first);
    }
  }
};

// The softmax of scores that come a few at a time, for this lane's two rows.
struct RunningSoftmax {
  Floats<2> top = {-INFINITY, -INFINITY};  // the largest score so far
  Floats<2> total = {};                    // of the weights, in this lane's columns

  // Turns the scores into weights exp(score - top), or 0 from the column `valid` on. Returns the
  // factor by which all earlier weights shrink, since `top` has risen.
  template <int N>
  __device__ Floats<2> weigh(Square<float> (&scores)[N], int valid) {
    Floats<2> largest = top, shrink;
    for (int j = 0; j < N; ++j) {
      for_each_element(scores[j], [&](float& score, int row, int column) {
        // A key that has overflowed could hide behind a score of -infinity, so that becomes NaN.
        score = 16 * j + column < valid ? score + score * 0 : -INFINITY;
        largest[row] = fmaxf(largest[row], score);
      });
    }
    for (int row = 0; row < 2; ++row) {
      largest[row] = row_max(largest[row]);
      shrink[row] = exp2f((top[row] - largest[row]) * kExponentScale);
      total[row] *= shrink[row];
    }
    top = largest;
    for (int j = 0; j < N; ++j) {
      for_each_element(scores[j], [&](float& score, int row, int) {
        score = exp2f(score * kExponentScale - top[row] * kExponentScale);
        total[row] += score;
      });
    }
    return shrink;
  }
};

}  // namespace mvtta::cuda
