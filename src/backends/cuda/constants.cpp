#include "backends/cuda/constants.h"

#include <algorithm>

#include "core/error.h"

namespace mvtta::cuda {
namespace {

bool same(const op::Constant& a, const op::Constant& b) {
  return a.tensor.data() == b.tensor.data() && a.tensor.shape() == b.tensor.shape() &&
         std::ranges::equal(a.row_scale.values(), b.row_scale.values());
}

// The tensor travels as it is. The GPU then scales, reorders and rounds it.
Memory upload(const op::Constant& constant, Storage storage, Context context, Scratch& staging) {
  cudaStream_t stream = context.stream;
  const Tensor& tensor = constant.tensor;
  const Tensor& scale = constant.row_scale;
  const Memory raw = staging.at_least((tensor.size() + scale.size()) * sizeof(float));
  float* weights = static_cast<float*>(raw.get());
  float* row_scale = scale.empty() ? nullptr : weights + tensor.size();
  const auto send = [&](const Tensor& from, float* to) {
    CHECK_CUDA(cudaMemcpyAsync, to, from.data(), from.values().size_bytes(), cudaMemcpyHostToDevice,
               stream);
  };
  send(tensor, weights);
  if (row_scale != nullptr) send(scale, row_scale);

  Memory packed = device_memory(tensor.size() * size_of(storage.type));
  const Index rows = tensor.shape()[0];
  const Index taps = storage.is_filter ? tensor.shape()[2] * tensor.shape()[3] : 1;
  pack_weights(context, weights, row_scale, packed.get(), rows, tensor.size() / rows / taps, taps);
  check(cudaGetLastError(), "packing weights");
  int overflowed = 0;
  if (context.overflow != nullptr) {
    CHECK_CUDA(cudaMemcpyAsync, &overflowed, context.overflow, sizeof(int), cudaMemcpyDeviceToHost,
               stream);
  }
  CHECK_CUDA(cudaStreamSynchronize, stream);
  if (overflowed != 0) fail("a weight is too large for 16 bits on the GPU; use --precision strict");
  tensor.release_pages();
  return packed;
}

}  // namespace

Memory Constants::get(const op::Constant& constant, Storage storage, Context context,
                      Scratch& staging) {
  std::erase_if(copies_, [](const auto& entry) { return entry.second.expired(); });
  const auto [first, last] = copies_.equal_range(constant.tensor.data());
  for (auto entry = first; entry != last; ++entry) {
    const std::shared_ptr<Copy> copy = entry->second.lock();
    if (copy->storage == storage && same(copy->constant, constant)) {
      return {copy, copy->memory.get()};
    }
  }
  const auto copy =
      std::make_shared<Copy>(Copy{constant, storage, upload(constant, storage, context, staging)});
  copies_.emplace(constant.tensor.data(), copy);
  return {copy, copy->memory.get()};
}

}  // namespace mvtta::cuda
