// The three transforms of Winograd convolution. graph/winograd_matrices.h has the formula. A thread
// takes one channel of one tile or filter, so a warp reads and writes neighbouring addresses.
#include <cstring>

#include "graph/winograd_matrices.h"
#include "kernels/cuda/epilogue.cuh"

namespace mvtta::cuda {
namespace {

// One of the three matrices, in a form that can be handed to a kernel.
template <int kOut, int kIn>
struct Transform {
  float m[kOut][kIn];

  explicit Transform(const float (&matrix)[kOut][kIn]) { std::memcpy(m, matrix, sizeof m); }

  // M x M', where read(i, j) gives x and write(i, j, value) takes the result.
  template <class Read, class Write>
  __device__ void apply(Read read, Write write) const {
    float half[kOut][kIn] = {};
#pragma unroll  // Only constant indices keep `half` in registers.
    for (int at = 0; at < kIn * kIn; ++at) {
      const float x = read(at / kIn, at % kIn);
      for (int i = 0; i < kOut; ++i) half[i][at % kIn] += m[i][at / kIn] * x;
    }
#pragma unroll
    for (int at = 0; at < kOut * kOut; ++at) {
      float sum = 0;
      for (int k = 0; k < kIn; ++k) sum += half[at / kOut][k] * m[at % kOut][k];
      write(at / kOut, at % kOut, sum);
    }
  }
};

// The channel and the tile of one thread.
struct Place {
  Tiling tiling;
  int channel;
  Pixel tile;

  __device__ Place(Tiling t, int at)
      : tiling(t), channel(at % t.channels), tile(at / t.channels, t.down(), t.across()) {}

  // The position in the images of the pixel (i, j) of the tile, or -1 if that lies outside.
  __device__ int position(int i, int j) const {
    const int row = 4 * tile.row + i, column = 4 * tile.column + j;
    if (row < 0 || row >= tiling.height || column < 0 || column >= tiling.width) return -1;
    return ((tile.image * tiling.height + row) * tiling.width + column) * tiling.channels + channel;
  }
};

__global__ void filters_kernel(const float* filters, float* points, int outputs, int inputs,
                               bool for_gradient, Transform<6, 3> transform) {
  const int at = this_thread(), count = outputs * inputs;
  if (at >= count) return;
  const int output = for_gradient ? at % outputs : at / inputs;
  const int input = for_gradient ? at / outputs : at % inputs;
  transform.apply(
      [&](int i, int j) {
        const int tap = for_gradient ? 8 - (3 * i + j) : 3 * i + j;
        return filters[(output * 9 + tap) * inputs + input];
      },
      [&](int i, int j, float value) { points[(6 * i + j) * count + at] = value; });
}

// A tile of 4 x 4 outputs needs 6 x 6 inputs, which begin one pixel further up and to the left.
__global__ void inputs_kernel(const float* x, float* points, Tiling tiling,
                              Transform<6, 6> transform) {
  const int at = this_thread(), count = tiling.tiles() * tiling.channels;
  if (at >= count) return;
  const Place place(tiling, at);
  transform.apply(
      [&](int i, int j) {
        const int position = place.position(i - 1, j - 1);
        return position < 0 ? 0 : x[position];
      },
      [&](int i, int j, float value) { points[(6 * i + j) * count + at] = value; });
}

__global__ void outputs_kernel(const float* points, float* y, Tiling tiling, Epilogue epilogue,
                               Transform<4, 6> transform) {
  const int at = this_thread(), count = tiling.tiles() * tiling.channels;
  if (at >= count) return;
  const Place place(tiling, at);
  // All 16 are finished before any is stored, so that the epilogue's loads need not wait in turn.
  float results[16];
  transform.apply([&](int i, int j) { return points[(6 * i + j) * count + at]; },
                  [&](int i, int j, float value) {
                    const int position = place.position(i, j);
                    results[4 * i + j] = finish<float, 1>(
                        {value}, epilogue, position < 0 ? 0 : position, place.channel)[0];
                  });
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int position = place.position(i / 4, i % 4);
    if (position >= 0) y[position] = results[i];
  }
}

}  // namespace

void winograd_filters(cudaStream_t stream, const void* filters, void* points, int outputs,
                      int inputs, bool for_gradient) {
  launch_threads(filters_kernel, outputs * inputs, stream, filters, points, outputs, inputs,
                 for_gradient, Transform(kWeightTransform));
}

void winograd_inputs(cudaStream_t stream, const void* x, void* points, Tiling tiling) {
  launch_threads(inputs_kernel, tiling.tiles() * tiling.channels, stream, x, points, tiling,
                 Transform(kInputTransform));
}

void winograd_outputs(cudaStream_t stream, const void* points, void* y, Tiling tiling,
                      Epilogue epilogue) {
  launch_threads(outputs_kernel, tiling.tiles() * tiling.channels, stream, points, y, tiling,
                 epilogue, Transform(kOutputTransform));
}

}  // namespace mvtta::cuda
