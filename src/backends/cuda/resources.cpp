#include "backends/cuda/resources.h"

#include <atomic>
#include <cstdlib>
#include <exception>
#include <new>

#include "core/error.h"
#include "core/progress.h"

namespace mvtta::cuda {
namespace {

std::atomic<bool> exiting = false;

}  // namespace

void check(cudaError_t status, const std::string& what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, or the check after the next launch would report it again.
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  fail("CUDA: ", what, ": ", cudaGetErrorString(status));
}

void stop_cleaning_up_at_exit() {
  std::atexit([] { exiting = true; });
}

// After a fault on the device every call fails, so one report is enough.
void clean_up(const std::function<int()>& call) {
  static std::atomic<bool> reported = false;
  if (exiting) return;
  const int status = call();
  if (status == 0 || std::uncaught_exceptions() > 0 || reported.exchange(true)) return;
  warn(concat("CUDA: releasing a resource failed with status ", status));
}

Memory device_memory(Index bytes) {
  void* memory = nullptr;
  CHECK_CUDA(cudaMalloc, &memory, bytes);
  return own(memory, cudaFree);
}

Memory pinned_memory(Index bytes) {
  void* memory = nullptr;
  CHECK_CUDA(cudaMallocHost, &memory, bytes);
  return own(memory, cudaFreeHost);
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  CHECK_CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  return own(stream, cudaStreamDestroy);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  CHECK_CUDA(cudaEventCreateWithFlags, &event, flags);
  return own(event, cudaEventDestroy);
}

// Earlier steps keep the smaller block that they were given.
Memory Scratch::at_least(Index bytes) {
  if (bytes > bytes_) {
    memory_ = device_memory(bytes);
    bytes_ = bytes;
  }
  return memory_;
}

}  // namespace mvtta::cuda
