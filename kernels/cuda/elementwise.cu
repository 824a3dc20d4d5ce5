// Ops in which each element stands alone. A thread takes one pack of N.
#include "kernels/cuda/epilogue.cuh"

namespace mvtta::cuda {
namespace {

template <class T, int N>
__global__ void epilogue_kernel(const T* x, Epilogue epilogue, T* y, int count, int channels) {
  const int at = this_thread() * N;
  if (at >= count) return;
  store(y + at, finish<T>(load<N>(x + at), epilogue, at, at % channels));
}

template <class T, int N>
__global__ void positive_mask_kernel(const T* x, std::uint8_t* mask, int count, int* overflow) {
  const int at = this_thread() * N;
  if (at >= count) return;
  auto values = load<N>(x + at);
  note_overflow(values, overflow);
  for (int i = 0; i < N; ++i) values[i] = values[i] > 0 ? 1 : 0;
  store(mask + at, values);
}

template <class T>
__global__ void positive_bits_kernel(const T* x, std::uint8_t* mask, int count, int* overflow) {
  const int at = this_thread() * 8;
  if (at >= count) return;
  const auto values = load<8>(x + at);
  note_overflow(values, overflow);
  int bits = 0;
  for (int i = 0; i < 8; ++i) bits |= values[i] > 0 ? 1 << i : 0;
  mask[at / 8] = bits;
}

template <class T, int N>
__global__ void scale_shift_kernel(const T* x, const T* scale, const T* shift, T* y, int count,
                                   int channels) {
  const int at = this_thread() * N;
  if (at >= count) return;
  auto values = load<N>(x + at);
  const auto scales = load<N>(scale + at % channels);
  const auto shifts = shift != nullptr ? load<N>(shift + at % channels) : Floats<N>{};
  for (int i = 0; i < N; ++i) values[i] = values[i] * scales[i] + shifts[i];
  store(y + at, values);
}

// An array indexed at run time would leave the registers for slow local memory.
__device__ float colour_at(Rgb rgb, int position) {
  return position % 3 == 0 ? rgb.red : position % 3 == 1 ? rgb.green : rgb.blue;
}

template <int N>
__global__ void normalize_pixels_kernel(const std::uint8_t* pixels, Rgb mean, Rgb deviation,
                                        float* y, int count) {
  const int at = this_thread() * N;
  if (at >= count) return;
  auto values = load<N>(pixels + at);
  for (int i = 0; i < N; ++i) {
    values[i] = (values[i] / 255 - colour_at(mean, at + i)) / colour_at(deviation, at + i);
  }
  store(y + at, values);
}

__global__ void odin_step_kernel(const float* image, const float* gradient, Rgb step, float* y,
                                 int count) {
  const int at = this_thread();
  if (at >= count) return;
  y[at] = image[at] + (gradient[at] >= 0 ? colour_at(step, at) : -colour_at(step, at));
}

}  // namespace

void apply_epilogue(Context context, const void* x, Epilogue epilogue, void* y, int rows,
                    int channels) {
  const int count = rows * channels;
  with_packs(context.type, channels, [&]<class T, int N>() {
    launch_threads(epilogue_kernel<T, N>, count / N, context.stream, x, epilogue, y, count,
                   channels);
  });
}

void positive_mask(Context context, const void* x, std::uint8_t* mask, int count) {
  with_packs(context.type, count, [&]<class T, int N>() {
    launch_threads(positive_mask_kernel<T, N>, count / N, context.stream, x, mask, count,
                   context.overflow);
  });
}

void positive_bits(Context context, const void* x, std::uint8_t* mask, int count) {
  with_type(context.type, [&]<class T>() {
    launch_threads(positive_bits_kernel<T>, count / 8, context.stream, x, mask, count,
                   context.overflow);
  });
}

// A b that repeats is a bias, for rows as long as b.
void add(Context context, const void* a, const void* b, void* y, int count, int b_count) {
  apply_epilogue(context, a, {.bias = b}, y, count / b_count, b_count);
}

void scale_shift(Context context, const void* x, const void* scale, const void* shift, void* y,
                 int rows, int channels) {
  const int count = rows * channels;
  with_packs(context.type, channels, [&]<class T, int N>() {
    launch_threads(scale_shift_kernel<T, N>, count / N, context.stream, x, scale, shift, y, count,
                   channels);
  });
}

void normalize_pixels(cudaStream_t stream, const std::uint8_t* pixels, Rgb mean, Rgb deviation,
                      float* y, int count) {
  const bool packed = count % 4 == 0;
  launch_threads(packed ? normalize_pixels_kernel<4> : normalize_pixels_kernel<1>,
                 packed ? count / 4 : count, stream, pixels, mean, deviation, y, count);
}

void odin_step(cudaStream_t stream, const float* image, const float* gradient, Rgb step, float* y,
               int count) {
  launch_threads(odin_step_kernel, count, stream, image, gradient, step, y, count);
}

}  // namespace mvtta::cuda
