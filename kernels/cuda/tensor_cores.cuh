// Products of 16-bit matrices on tensor cores. A warp holds each matrix in its registers, spread
// over the lanes, and multiplies two of them in one instruction.
#pragma once

#include "kernels/cuda/common.cuh"

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#endif

namespace mvtta::cuda {

// Of a matrix [8, 8], each lane has the columns lane_column() and the next, in the row lane_row().
using Pair = Pack<__half, 2>;

__device__ inline int lane_row() { return this_lane() / 4; }
__device__ inline int lane_column() { return this_lane() % 4 * 2; }

// A matrix [16, 8] is two of those, one above the other.
template <class T>
struct Fragment {
  Pack<T, 2> rows[2];
};

// A matrix [16, 16] is a left and a right Fragment.
template <class T>
struct Square {
  Fragment<T> halves[2];
};

#ifdef __CUDACC__
__device__ inline unsigned& bits(Pair& pair) { return reinterpret_cast<unsigned&>(pair); }
#endif

// c [16, 8] += a [16, 8] times the transpose of b [8, 8]
__device__ inline void multiply_add(Fragment<float>& c, Fragment<__half> a, Pair b) {
#ifdef __CUDACC__
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(c.rows[0][0]), "+f"(c.rows[0][1]), "+f"(c.rows[1][0]), "+f"(c.rows[1][1])
      : "r"(bits(a.rows[0])), "r"(bits(a.rows[1])), "r"(bits(b)));
#else
  emulator::mma_m16n8k8({&c.rows[0][0], &c.rows[0][1], &c.rows[1][0], &c.rows[1][1]},
                        {a.rows[0][0], a.rows[0][1], a.rows[1][0], a.rows[1][1]}, {b[0], b[1]});
#endif
}

// c += a times the transpose of b. From Ampere on, one instruction sums over all 16 columns.
__device__ inline void multiply_add(Square<float>& c, Square<__half> a, Square<__half> b) {
  for (int i = 0; i < 2; ++i) {
    Fragment<float>& sum = c.halves[i];
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum.rows[0][0]), "+f"(sum.rows[0][1]), "+f"(sum.rows[1][0]), "+f"(sum.rows[1][1])
        : "r"(bits(a.halves[0].rows[0])), "r"(bits(a.halves[0].rows[1])),
          "r"(bits(a.halves[1].rows[0])), "r"(bits(a.halves[1].rows[1])),
          "r"(bits(b.halves[0].rows[i])), "r"(bits(b.halves[1].rows[i])));
#else
    for (int k = 0; k < 2; ++k) multiply_add(sum, a.halves[k], b.halves[k].rows[i]);
#endif
  }
}

// The square at `corner` in shared memory, or its transpose. Each lane names one row of one of the
// four matrices [8, 8], and the instruction deals the elements out.
template <bool kTransposed>
__device__ Square<__half> load_square(const __half* corner, int row_stride) {
  const int lower = this_lane() / 8 % 2, right = this_lane() / 16;
  const __half* row = corner + (this_lane() % 8 + 8 * (kTransposed ? right : lower)) * row_stride +
                      8 * (kTransposed ? lower : right);
  Square<__half> s;
#ifdef __CUDACC__
#define MVTTA_LOAD_MATRICES(form)                                                  \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(bits(s.halves[0].rows[0])), "=r"(bits(s.halves[0].rows[1])), \
                 "=r"(bits(s.halves[1].rows[0])), "=r"(bits(s.halves[1].rows[1]))  \
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))         \
               : "memory")
  if constexpr (kTransposed) {
    MVTTA_LOAD_MATRICES(".trans.shared");
  } else {
    MVTTA_LOAD_MATRICES(".shared");
  }
#else
  const auto places = emulator::ldmatrix_x4(row, kTransposed);
  for (int i = 0; i < 8; ++i) s.halves[i / 4].rows[i / 2 % 2][i % 2] = *places[i];
#endif
  return s;
}

// Calls visit(element of a, element of b, row, column) for the eight places that this lane holds.
// `row` is 0 or 1, and stands for the row lane_row() + 8 * row.
template <class Other, class Visit>
__device__ void for_each_element(Square<float>& a, Other&& b, Visit visit) {
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int half = i / 4, row = i / 2 % 2;
    visit(a.halves[half].rows[row][i % 2], b.halves[half].rows[row][i % 2], row,
          8 * half + lane_column() + i % 2);
  }
}

template <class Visit>
__device__ void for_each_element(Square<float>& a, Visit visit) {
  for_each_element(a, a, [&](float& x, float, int row, int column) { visit(x, row, column); });
}

__device__ inline Square<__half> rounded(const Square<float>& square) {
  Square<__half> result;
  for (int i = 0; i < 4; ++i) {
    const Floats<2> pair = square.halves[i / 2].rows[i % 2];
    const __half2 both = __floats2half2_rn(pair[0], pair[1]);
    result.halves[i / 2].rows[i % 2] = {both.x, both.y};
  }
  return result;
}

// Over the four lanes that share a row.
__device__ inline float row_sum(float value) {
  value += __shfl_xor_sync(0xFFFFFFFF, value, 1);
  return value + __shfl_xor_sync(0xFFFFFFFF, value, 2);
}

__device__ inline float row_max(float value) {
  value = fmaxf(value, __shfl_xor_sync(0xFFFFFFFF, value, 1));
  return fmaxf(value, __shfl_xor_sync(0xFFFFFFFF, value, 2));
}

}  // namespace mvtta::cuda
