// The hand-written matrix product and convolutions: one tiled kernel, and four ways to see its
// operands. A convolution is a matrix product whose rows are gathered from the image on the fly.
#include "kernels/cuda/epilogue.cuh"

namespace mvtta::cuda {
namespace {

// A block computes kTile x kTile results, kDepth terms of each sum at a time. Each element that
// it brings into shared memory is then used kTile times.
constexpr int kTile = 64;
constexpr int kDepth = 16;

// The threads stand in a grid of 8 x 16, and each keeps 8 x 4 sums in its registers.
constexpr int kThreadsAcross = 16;
constexpr int kThreadsDown = kBlock / kThreadsAcross;
constexpr int kRowsEach = kTile / kThreadsDown;
constexpr int kColumnsEach = kTile / kThreadsAcross;

// result [rows, columns] = a [rows, depth] * b [depth, columns]. Operands derive from this, and
// give a(row, k), b(k, column) and put(row, column, sum).
struct Extent {
  int rows, columns, depth;
  bool a_along_depth, b_along_depth;  // whether neighbours in memory differ in k

  __device__ void select(int /*problem*/) {}
};

using Tile = float[kDepth][kTile + 1];  // The spare column spreads a column over the banks.

// tile[k][i] = element(i, k), with zeros past the edges. Neighbouring threads take neighbouring
// addresses, whichever way the operand lies in memory.
template <class Element>
__device__ void fill(Tile& tile, int count, int depth, bool along_depth, Element element) {
  for (int at = threadIdx.x; at < kDepth * kTile; at += kBlock) {
    const int i = along_depth ? at / kDepth : at % kTile;
    const int k = along_depth ? at % kDepth : at / kTile;
    tile[k][i] = i < count && k < depth ? element(i, k) : 0;
  }
}

template <class Operands>
__global__ void __launch_bounds__(kBlock) tiled_kernel(Operands operands) {
  __shared__ Tile a, b;
  const int across = divide_up(operands.columns, kTile);
  const int down = divide_up(operands.rows, kTile);
  const int block = blockIdx.x;
  operands.select(block / (down * across));
  const int top = block / across % down * kTile;
  const int left = block % across * kTile;
  const int my_row = threadIdx.x / kThreadsAcross;
  const int my_column = threadIdx.x % kThreadsAcross;
  const bool has_results = top + my_row < operands.rows && left + my_column < operands.columns;

  float sums[kRowsEach][kColumnsEach] = {};
  for (int done = 0; done < operands.depth; done += kDepth) {
    fill(a, operands.rows - top, operands.depth - done, operands.a_along_depth,
         [&](int i, int k) { return operands.a(top + i, done + k); });
    fill(b, operands.columns - left, operands.depth - done, operands.b_along_depth,
         [&](int i, int k) { return operands.b(done + k, left + i); });
    __syncthreads();  // The tiles are full.
    for (int k = 0; k < kDepth && has_results; ++k) {
      for (int i = 0; i < kRowsEach; ++i) {
        for (int j = 0; j < kColumnsEach; ++j) {
          sums[i][j] += a[k][my_row + i * kThreadsDown] * b[k][my_column + j * kThreadsAcross];
        }
      }
    }
    __syncthreads();  // Nobody reads them any more.
  }

#pragma unroll  // Only constant indices keep `sums` in registers.
  for (int at = 0; at < kRowsEach * kColumnsEach; ++at) {
    const int i = at / kColumnsEach, j = at % kColumnsEach;
    const int row = top + my_row + i * kThreadsDown;
    const int column = left + my_column + j * kThreadsAcross;
    if (row < operands.rows && column < operands.columns) operands.put(row, column, sums[i][j]);
  }
}

template <class Operands>
void launch_tiles(cudaStream_t stream, const Operands& operands, int problems = 1) {
  const int tiles = divide_up(operands.rows, kTile) * divide_up(operands.columns, kTile);
  launch_blocks(tiled_kernel<Operands>, problems * tiles, stream, operands);
}

template <class T>
__device__ float get(const void* data, int position) {
  return static_cast<float>(static_cast<const T*>(data)[position]);
}

// One channel of a pixel, or 0 for the pixel -1.
template <class T>
__device__ float get(const void* image, int pixel, int channels, int channel) {
  return pixel < 0 ? 0 : get<T>(image, pixel * channels + channel);
}

// Not inlined: 32 copies of every activation would crowd the instruction cache.
template <class T>
__device__ __noinline__ void set(void* data, int position, int channel, float sum,
                                 Epilogue epilogue) {
  store(static_cast<T*>(data) + position, finish<T, 1>({sum}, epilogue, position, channel));
}

template <class T>
struct Matrices : Extent {
  MatrixProduct product;
  Epilogue epilogue;

  __device__ void move(Matrix& matrix, int problem) const {
    matrix.data = static_cast<T*>(matrix.data) + problem * matrix.batch_stride;
  }
  __device__ void select(int problem) {
    move(product.a, problem);
    move(product.b, problem);
    move(product.c, problem);
  }
  __device__ static float element(const Matrix& m, int row, int column) {
    return get<T>(m.data, m.transposed ? column * m.row_stride + row : row * m.row_stride + column);
  }
  __device__ float a(int row, int k) const { return element(product.a, row, k); }
  __device__ float b(int k, int column) const { return element(product.b, k, column); }
  __device__ void put(int row, int column, float sum) const {
    set<T>(product.c.data, row * product.c.row_stride + column, column, sum * product.scale,
           epilogue);
  }
};

template <class T>
struct Images : Extent {
  Convolution conv;
  Epilogue epilogue;
  void* result;

  // What an output pixel sees at position k = (tap, channel) of its window.
  __device__ float patch(int pixel, int k) const {
    const Sliding& w = conv.window;
    const int tap = k / w.channels;
    const Pixel out(pixel, w.out_height, w.out_width);
    return get<T>(conv.x, input_pixel(w, out, tap / w.size, tap % w.size), w.channels,
                  k % w.channels);
  }
  __device__ void put(int row, int column, float sum) const {
    set<T>(result, row * columns + column, column, sum, epilogue);
  }
};

// y [output pixels, outputs], summed over (tap, channel).
template <class T>
struct Forward : Images<T> {
  __device__ float a(int pixel, int k) const { return this->patch(pixel, k); }
  __device__ float b(int k, int output) const {
    return get<T>(this->conv.weight, output * this->depth + k);
  }
};

// dx [input pixels, channels], summed over (tap, output).
template <class T>
struct InputGradient : Images<T> {
  __device__ float a(int pixel, int k) const {
    const Convolution& c = this->conv;
    const Sliding& w = c.window;
    const int tap = k / c.outputs;
    const Pixel in(pixel, w.height, w.width);
    return get<T>(c.y, output_pixel(w, in, tap / w.size, tap % w.size), c.outputs, k % c.outputs);
  }
  __device__ float b(int k, int channel) const {
    const Convolution& c = this->conv;
    const int taps = c.window.size * c.window.size;
    return get<T>(c.weight, (k % c.outputs * taps + k / c.outputs) * c.window.channels + channel);
  }
};

// dweight [outputs, (tap, channel)], summed over the output pixels.
template <class T>
struct WeightGradient : Images<T> {
  __device__ float a(int output, int pixel) const {
    return get<T>(this->conv.y, pixel * this->conv.outputs + output);
  }
  __device__ float b(int pixel, int k) const { return this->patch(pixel, k); }
};

}  // namespace

void multiply(Context context, const MatrixProduct& product, Epilogue epilogue) {
  const Extent extent{product.rows, product.columns, product.depth, !product.a.transposed,
                      product.b.transposed};
  with_type(context.type, [&]<class T>() {
    launch_tiles(context.stream, Matrices<T>{extent, product, epilogue}, product.batch);
  });
}

void convolve(Context context, const Convolution& convolution, Epilogue epilogue) {
  const Convolution& c = convolution;
  const Sliding& w = c.window;
  const int taps = w.size * w.size;

  with_type(context.type, [&]<class T>() {
    if (c.result == Convolution::kY) {
      const Extent extent{w.out_pixels(), c.outputs, taps * w.channels, true, true};
      launch_tiles(context.stream, Forward<T>{{extent, c, epilogue, c.y}});
    } else if (c.result == Convolution::kInputGradient) {
      const Extent extent{w.in_pixels(), w.channels, taps * c.outputs, true, false};
      launch_tiles(context.stream, InputGradient<T>{{extent, c, epilogue, c.x}});
    } else {
      const Extent extent{c.outputs, taps * w.channels, w.out_pixels(), false, false};
      launch_tiles(context.stream, WeightGradient<T>{{extent, c, epilogue, c.weight}});
    }
  });
}

}  // namespace mvtta::cuda
