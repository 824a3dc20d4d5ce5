// A thread takes N channels of one pixel of the result, so a warp reads neighbouring addresses.
// The gradients gather rather than scatter: no atomics, and so the same sums in every run.
#include "kernels/cuda/common.cuh"

namespace mvtta::cuda {
namespace {

template <class T, int N>
__global__ void max_pool_kernel(const T* x, T* y, std::uint8_t* winners, Sliding w, int* overflow) {
  const int at = this_thread() * N;
  if (at >= w.out_pixels() * w.channels) return;
  const Pixel out(at / w.channels, w.out_height, w.out_width);
  Floats<N> best, winner{};
  for (int i = 0; i < N; ++i) best[i] = -INFINITY;

  for (int row = 0; row < w.size; ++row) {
    for (int column = 0; column < w.size; ++column) {
      const int pixel = input_pixel(w, out, row, column);
      if (pixel < 0) continue;
      const auto values = load<N>(x + pixel * w.channels + at % w.channels);
      note_overflow(values, overflow);
      for (int i = 0; i < N; ++i) {
        if (values[i] <= best[i]) continue;
        best[i] = values[i];
        winner[i] = row * w.size + column;
      }
    }
  }
  if (y != nullptr) store(y + at, best);
  if (winners != nullptr) store(winners + at, winner);
}

template <class T, int N>
__global__ void max_pool_gradient_kernel(const T* dy, const std::uint8_t* winners, T* dx,
                                         Sliding w) {
  const int at = this_thread() * N;
  if (at >= w.in_pixels() * w.channels) return;
  Floats<N> sum{};
  for_each_reader(w, Pixel(at / w.channels, w.height, w.width), [&](int pixel, int tap) {
    const auto values = load<N>(dy + pixel * w.channels + at % w.channels);
    const auto winner = load<N>(winners + pixel * w.channels + at % w.channels);
    for (int i = 0; i < N; ++i) sum[i] += winner[i] == tap ? values[i] : 0;
  });
  store(dx + at, sum);
}

template <class T>
__global__ void average_pool_kernel(const T* x, T* y, int n, int pixels, int channels) {
  const int at = this_thread();
  if (at >= n * channels) return;
  const T* first = x + at / channels * pixels * channels + at % channels;
  float sum = 0;
  for (int pixel = 0; pixel < pixels; ++pixel) sum += static_cast<float>(first[pixel * channels]);
  y[at] = static_cast<T>(sum / pixels);
}

template <class T>
__global__ void average_pool_gradient_kernel(const T* dy, T* dx, int n, int pixels, int channels) {
  const int at = this_thread();
  if (at >= n * pixels * channels) return;
  const int image = at / (pixels * channels);
  dx[at] = static_cast<T>(static_cast<float>(dy[image * channels + at % channels]) / pixels);
}

}  // namespace

void max_pool(Context context, const void* x, void* y, std::uint8_t* winners, Sliding window) {
  const int count = window.out_pixels() * window.channels;
  with_packs(context.type, window.channels, [&]<class T, int N>() {
    launch_threads(max_pool_kernel<T, N>, count / N, context.stream, x, y, winners, window,
                   context.overflow);
  });
}

void max_pool_gradient(Context context, const void* dy, const std::uint8_t* winners, void* dx,
                       Sliding window) {
  const int count = window.in_pixels() * window.channels;
  with_packs(context.type, window.channels, [&]<class T, int N>() {
    launch_threads(max_pool_gradient_kernel<T, N>, count / N, context.stream, dy, winners, dx,
                   window);
  });
}

void average_pool(Context context, const void* x, void* y, int n, int pixels, int channels) {
  with_type(context.type, [&]<class T>() {
    launch_threads(average_pool_kernel<T>, n * channels, context.stream, x, y, n, pixels, channels);
  });
}

void average_pool_gradient(Context context, const void* dy, void* dx, int n, int pixels,
                           int channels) {
  with_type(context.type, [&]<class T>() {
    launch_threads(average_pool_gradient_kernel<T>, n * pixels * channels, context.stream, dy, dx,
                   n, pixels, channels);
  });
}

}  // namespace mvtta::cuda
