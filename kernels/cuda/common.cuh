// What all kernels share: the launch, 16-byte loads and stores, and sums across a warp.
#pragma once

#include <cuda_fp16.h>

#include <cmath>

#include "kernels/cuda/kernels.h"

namespace mvtta::cuda {

constexpr int kBlock = 128;  // threads in every block
constexpr int kWarp = 32;

__host__ __device__ constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }

// Every kernel starts here, so that the tests can compile this folder as C++ and run it on the
// host. Each argument is cast to its parameter's type, which gives void pointers theirs.
template <class... Parameters, class... Arguments>
void launch_blocks(void (*kernel)(Parameters...), int blocks, cudaStream_t stream,
                   Arguments... arguments) {
#ifdef __CUDACC__
  kernel<<<blocks, kBlock, 0, stream>>>(static_cast<Parameters>(arguments)...);
#else
  emulator::launch(blocks, kBlock, stream, [=] { kernel(static_cast<Parameters>(arguments)...); });
#endif
}

// The last block has threads to spare, so these kernels begin by checking their position.
template <class Kernel, class... Arguments>
void launch_threads(Kernel kernel, int threads, cudaStream_t stream, Arguments... arguments) {
  launch_blocks(kernel, divide_up(threads, kBlock), stream, arguments...);
}

template <class Kernel, class... Arguments>
void launch_warps(Kernel kernel, int warps, cudaStream_t stream, Arguments... arguments) {
  launch_blocks(kernel, divide_up(warps, kBlock / kWarp), stream, arguments...);
}

__device__ inline int this_thread() { return blockIdx.x * kBlock + threadIdx.x; }
__device__ inline int this_warp() { return blockIdx.x * (kBlock / kWarp) + threadIdx.x / kWarp; }
__device__ inline int this_lane() { return threadIdx.x % kWarp; }

// Every lane of the warp must call these, and every lane gets the result.
__device__ inline float warp_sum(float value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(0xFFFFFFFF, value, distance);
  }
  return value;
}

__device__ inline float warp_max(float value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(0xFFFFFFFF, value, distance));
  }
  return value;
}

// N neighbouring elements, which one instruction moves. Memory runs at full speed only when each
// thread asks for about 16 bytes at once.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  T elements[N];

  __device__ T& operator[](int i) { return elements[i]; }
  __device__ const T& operator[](int i) const { return elements[i]; }
};

template <int N>
using Floats = Pack<float, N>;

template <class T>
constexpr int kPackWidth = 16 / sizeof(T);

template <int N, class T>
__device__ Floats<N> load(const T* address) {
  const Pack<T, N> stored = *reinterpret_cast<const Pack<T, N>*>(address);
  Floats<N> values;
  for (int i = 0; i < N; ++i) values[i] = static_cast<float>(stored[i]);
  return values;
}

template <int N, class T>
__device__ void store(T* address, const Floats<N>& values) {
  Pack<T, N> stored;
  for (int i = 0; i < N; ++i) stored[i] = static_cast<T>(values[i]);
  *reinterpret_cast<Pack<T, N>*>(address) = stored;
}

// Sets *overflow, if it is given, for an infinity or a NaN. Only those make x * 0 a NaN.
template <int N>
__device__ void note_overflow(const Floats<N>& values, int* overflow) {
  float zero = 0;
  for (int i = 0; i < N; ++i) zero += values[i] * 0;
  if (zero != 0 && overflow != nullptr) atomicOr(overflow, 1);
}

// Calls body<T>() with the C++ type that `type` names.
template <class Body>
void with_type(Type type, Body body) {
  if (type == Type::kHalf) return body.template operator()<__half>();
  body.template operator()<float>();
}

// Calls body<T, N>(). N fills 16 bytes where such packs divide `length`, and is else 1.
template <class Body>
void with_packs(Type type, int length, Body body) {
  with_type(type, [&]<class T>() {
    if (length % kPackWidth<T> == 0) return body.template operator()<T, kPackWidth<T>>();
    body.template operator()<T, 1>();
  });
}

// A position in images [n, height, width], from its number in memory order.
struct Pixel {
  int image, row, column;

  __device__ Pixel(int number, int height, int width)
      : image(number / (height * width)), row(number / width % height), column(number % width) {}
};

// The number of the input pixel that a window's tap reads, or -1 in the padding.
__device__ inline int input_pixel(const Sliding& w, Pixel out, int tap_row, int tap_column) {
  const int row = out.row * w.stride - w.padding + tap_row;
  const int column = out.column * w.stride - w.padding + tap_column;
  if (row < 0 || row >= w.height || column < 0 || column >= w.width) return -1;
  return (out.image * w.height + row) * w.width + column;
}

// The inverse: the number of the output pixel whose tap reads `in`, or -1 if there is none.
__device__ inline int output_pixel(const Sliding& w, Pixel in, int tap_row, int tap_column) {
  const int top = in.row + w.padding - tap_row;
  const int left = in.column + w.padding - tap_column;
  if (top < 0 || left < 0 || top % w.stride != 0 || left % w.stride != 0) return -1;
  const int row = top / w.stride;
  const int column = left / w.stride;
  if (row >= w.out_height || column >= w.out_width) return -1;
  return (in.image * w.out_height + row) * w.out_width + column;
}

// Calls visit(output pixel, tap) for each window that reads `in`. Only every stride-th tap can.
template <class Visit>
__device__ void for_each_reader(const Sliding& w, Pixel in, Visit visit) {
  const int top = in.row + w.padding, left = in.column + w.padding;
  for (int row = top / w.stride; row >= 0 && top - row * w.stride < w.size; --row) {
    for (int column = left / w.stride; column >= 0 && left - column * w.stride < w.size; --column) {
      if (row >= w.out_height || column >= w.out_width) continue;
      visit((in.image * w.out_height + row) * w.out_width + column,
            (top - row * w.stride) * w.size + left - column * w.stride);
    }
  }
}

}  // namespace mvtta::cuda
