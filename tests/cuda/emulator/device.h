// The parts of CUDA C++ that kernels/cuda uses, for a host compiler. It is included before each.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include <array>
#include <cstring>
#include <functional>
#include <vector>

namespace emulator {

void launch(int blocks, int threads, cudaStream_t stream, std::function<void()> kernel);

uint3 thread_index();
uint3 block_index();
void block_barrier();
float exchange_in_warp(float value, int lane_mask);

// PTX's instruction of that shape. The arrays are this lane's elements, in the order of operands.
void mma_m16n8k8(std::array<float*, 4> c, std::array<float, 4> a, std::array<float, 2> b);

// Likewise. This lane gives the address of one row, and gets the addresses of its eight elements.
std::array<const __half*, 8> ldmatrix_x4(const __half* row, bool transposed);

// This thread's copies to shared memory. They happen only when it waits for them.
inline std::vector<std::function<void()>>& pending_copies() {
  static std::array<std::vector<std::function<void()>>, 1024> of_each_thread;
  return of_each_thread[thread_index().x];
}

}  // namespace emulator

// Blocks run one after another, so one static array serves as the shared memory of each.
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(threads)
#undef __noinline__
#define __noinline__

#define threadIdx emulator::thread_index()
#define blockIdx emulator::block_index()

inline void __syncthreads() { emulator::block_barrier(); }

inline void __pipeline_memcpy_async(void* to, const void* from, std::size_t bytes) {
  emulator::pending_copies().emplace_back([=] { std::memcpy(to, from, bytes); });
}

inline void __pipeline_commit() {}

inline void __pipeline_wait_prior(std::size_t /*groups*/) {
  for (const auto& copy : emulator::pending_copies()) copy();
  emulator::pending_copies().clear();
}

inline float __shfl_xor_sync(unsigned /*lanes*/, float value, int lane_mask) {
  return emulator::exchange_in_warp(value, lane_mask);
}

inline int atomicOr(int* address, int bits) {
  return __atomic_fetch_or(address, bits, __ATOMIC_RELAXED);
}
