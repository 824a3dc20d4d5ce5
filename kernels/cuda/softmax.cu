// Softmax in attention and in the loss. A warp takes one row.
#include "kernels/cuda/common.cuh"

namespace mvtta::cuda {
namespace {

// The pack at `column` of a padded row, with `filler` in the place of the padding.
template <int N, class T>
__device__ Floats<N> load_or(const T* row, int column, int columns, float filler) {
  auto values = load<N>(row + column);
  for (int i = 0; i < N; ++i) values[i] = column + i < columns ? values[i] : filler;
  return values;
}

template <int N, class T>
__device__ float row_max(const T* row, int columns) {
  float top = -INFINITY;
  for (int c = this_lane() * N; c < columns; c += kWarp * N) {
    const auto values = load_or<N>(row, c, columns, -INFINITY);
    for (int i = 0; i < N; ++i) top = fmaxf(top, values[i]);
  }
  return warp_max(top);
}

// softmax(x * sharpness) of one row. Taking the maximum off first keeps exp from overflowing.
struct Softmax {
  float top, sharpness, sum;

  __device__ float exponent(float x) const { return (x - top) * sharpness; }
  __device__ float probability(float x) const { return expf(exponent(x)) / sum; }
};

template <int N, class T>
__device__ Softmax row_softmax(const T* row, int columns, float sharpness) {
  Softmax softmax{row_max<N>(row, columns), sharpness, 0};
  for (int c = this_lane() * N; c < columns; c += kWarp * N) {
    const auto values = load_or<N>(row, c, columns, -INFINITY);
    for (int i = 0; i < N; ++i) softmax.sum += expf(softmax.exponent(values[i]));
  }
  softmax.sum = warp_sum(softmax.sum);
  return softmax;
}

template <class T, int N = kPackWidth<T>>
__global__ void softmax_kernel(T* scores, int rows, int columns, int* overflow) {
  if (this_warp() >= rows) return;
  T* row = scores + this_warp() * padded(columns);
  const Softmax softmax = row_softmax<N>(row, columns, 1);
  for (int c = this_lane() * N; c < columns; c += kWarp * N) {
    auto values = load_or<N>(row, c, columns, softmax.top);
    note_overflow(values, overflow);
    for (int i = 0; i < N; ++i) values[i] = c + i < columns ? softmax.probability(values[i]) : 0;
    store(row + c, values);
  }
}

// The gradient of the scores is p * (dp - sum(p * dp)).
template <class T, int N = kPackWidth<T>>
__global__ void softmax_gradient_kernel(const T* p, T* dp, int rows, int columns) {
  if (this_warp() >= rows) return;
  p += this_warp() * padded(columns);
  dp += this_warp() * padded(columns);
  float sum = 0;
  for (int c = this_lane() * N; c < columns; c += kWarp * N) {
    const auto weights = load_or<N>(p, c, columns, 0), values = load_or<N>(dp, c, columns, 0);
    for (int i = 0; i < N; ++i) sum += weights[i] * values[i];
  }
  sum = warp_sum(sum);
  for (int c = this_lane() * N; c < columns; c += kWarp * N) {
    const auto weights = load_or<N>(p, c, columns, 0);
    auto values = load_or<N>(dp, c, columns, 0);
    for (int i = 0; i < N; ++i) values[i] = weights[i] * (values[i] - sum);
    store(dp + c, values);
  }
}

__global__ void cross_entropy_kernel(const float* logits, const float* targets, float* loss,
                                     int rows, int classes, float temperature) {
  if (this_warp() >= rows) return;
  const int start = this_warp() * classes;
  const Softmax softmax = row_softmax<1>(logits + start, classes, 1 / temperature);
  float sum = 0;
  for (int at = start + this_lane(); at < start + classes; at += kWarp) {
    sum += targets[at] * (logf(softmax.sum) - softmax.exponent(logits[at]));
  }
  sum = warp_sum(sum);
  if (this_lane() == 0) loss[this_warp()] = sum;
}

__global__ void cross_entropy_gradient_kernel(const float* logits, const float* targets,
                                              const float* dy, float* dx, int rows, int classes,
                                              float temperature) {
  if (this_warp() >= rows) return;
  const int start = this_warp() * classes;
  const Softmax softmax = row_softmax<1>(logits + start, classes, 1 / temperature);
  float weight = 0;
  for (int at = start + this_lane(); at < start + classes; at += kWarp) weight += targets[at];
  weight = warp_sum(weight);
  for (int at = start + this_lane(); at < start + classes; at += kWarp) {
    const float error = softmax.probability(logits[at]) * weight - targets[at];
    dx[at] = dy[this_warp()] * error / temperature;
  }
}

__global__ void one_hot_of_max_kernel(const float* logits, float* y, int rows, int classes) {
  if (this_warp() >= rows) return;
  const int start = this_warp() * classes;
  const float top = row_max<1>(logits + start, classes);
  float first = classes;
  for (int c = this_lane(); c < classes; c += kWarp) {
    if (logits[start + c] == top) first = fminf(first, c);
  }
  first = -warp_max(-first);
  for (int c = this_lane(); c < classes; c += kWarp) y[start + c] = c == first ? 1 : 0;
}

}  // namespace

void softmax(Context context, void* scores, int rows, int columns) {
  with_type(context.type, [&]<class T>() {
    launch_warps(softmax_kernel<T>, rows, context.stream, scores, rows, columns, context.overflow);
  });
}

void softmax_gradient(Context context, const void* p, void* dp, int rows, int columns) {
  with_type(context.type, [&]<class T>() {
    launch_warps(softmax_gradient_kernel<T>, rows, context.stream, p, dp, rows, columns);
  });
}

void cross_entropy(cudaStream_t stream, const float* logits, const float* targets, float* loss,
                   int rows, int classes, float temperature) {
  launch_warps(cross_entropy_kernel, rows, stream, logits, targets, loss, rows, classes,
               temperature);
}

void cross_entropy_gradient(cudaStream_t stream, const float* logits, const float* targets,
                            const float* dy, float* dx, int rows, int classes, float temperature) {
  launch_warps(cross_entropy_gradient_kernel, rows, stream, logits, targets, dy, dx, rows, classes,
               temperature);
}

void one_hot_of_max(cudaStream_t stream, const float* logits, float* y, int rows, int classes) {
  launch_warps(one_hot_of_max_kernel, rows, stream, logits, y, rows, classes);
}

}  // namespace mvtta::cuda
