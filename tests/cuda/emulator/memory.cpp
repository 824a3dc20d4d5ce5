// The CUDA runtime's devices and memory. Device memory is the host's heap, so that
// AddressSanitizer watches each allocation.
#include <cuda_fp16.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "emulator/machine.h"

namespace emulator {
namespace {

using Allocations = std::map<const char*, Index>;

Allocations on_device;
Allocations pinned;

bool holds(const Allocations& allocations, const void* start, Index bytes) {
  const char* first = static_cast<const char*>(start);
  auto after = allocations.upper_bound(first);
  if (after == allocations.begin()) return false;
  --after;
  return first + bytes <= after->first + after->second;
}

cudaError_t allocate(Allocations& allocations, void** memory, std::size_t bytes) {
  if (posix_memalign(memory, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  ++machine().allocations;
  std::memset(*memory, 0xFF, bytes);
  allocations[static_cast<char*>(*memory)] = bytes;
  return cudaSuccess;
}

// Freeing waits for the device.
cudaError_t release(Allocations& allocations, void* memory) {
  cudaDeviceSynchronize();
  require(allocations.erase(static_cast<char*>(memory)) == 1, "what is freed was allocated");
  std::free(memory);
  return cudaSuccess;
}

}  // namespace

Machine& machine() {
  static Machine state;
  return state;
}

Index memory_in_use() {
  Index bytes = 0;
  for (const auto& allocation : on_device) bytes += allocation.second;
  return bytes;
}

void require(bool kept, const char* rule) {
  if (kept) return;
  std::fprintf(stderr, "emulated CUDA requires that %s\n", rule);
  std::abort();
}

void require_device_memory(const void* start, Index bytes) {
  require(bytes == 0 || holds(on_device, start, bytes), "a range lies within device memory");
}

Array::Array(const void* data, bool is_half, Index count)
    : data_(const_cast<void*>(data)), is_half_(is_half) {
  require_device_memory(data, count * (is_half ? 2 : 4));
}

float Array::operator[](Index i) const {
  return is_half_ ? __half2float(static_cast<__half*>(data_)[i]) : static_cast<float*>(data_)[i];
}

void Array::set(Index i, double value) const {
  if (is_half_) {
    static_cast<__half*>(data_)[i] = __float2half(value);
  } else {
    static_cast<float*>(data_)[i] = value;
  }
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = machine().driver;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine().driver < CUDART_VERSION / 1000 * 1000) return cudaErrorInsufficientDriver;
  if (machine().gpus == 0) return cudaErrorNoDevice;
  *count = machine().gpus;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  require(device >= 0 && device < machine().gpus, "a chosen device exists");
  machine().current_gpu = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  *prop = {.name = "Emulated"};
  prop->uuid.bytes[0] = static_cast<char>(device);
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "an emulated error";
}

cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  if (memory_in_use() + static_cast<Index>(size) > machine().memory) {
    return cudaErrorMemoryAllocation;
  }
  return allocate(on_device, devPtr, size);
}

cudaError_t cudaMallocHost(void** ptr, std::size_t size) { return allocate(pinned, ptr, size); }
cudaError_t cudaFree(void* devPtr) { return release(on_device, devPtr); }
cudaError_t cudaFreeHost(void* ptr) { return release(pinned, ptr); }

cudaError_t cudaMemsetAsync(void* devPtr, int value, std::size_t count, cudaStream_t stream) {
  require_device_memory(devPtr, count);
  enqueue(stream, [=] { std::memset(devPtr, value, count); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  require(holds(on_device, dst, count) == (kind != cudaMemcpyDeviceToHost) &&
              holds(on_device, src, count) == (kind != cudaMemcpyHostToDevice),
          "a copy's pointers fit its direction");
  if (kind == cudaMemcpyHostToDevice) machine().bytes_uploaded += count;

  enqueue(stream, [=] { std::memcpy(dst, src, count); });
  return cudaSuccess;
}
