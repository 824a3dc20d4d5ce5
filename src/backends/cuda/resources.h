// CUDA's statuses as exceptions, and its handles and memory as objects that free themselves.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/index.h"

namespace mvtta::cuda {

// Throws std::bad_alloc if memory ran out, and an Error that names `what` on any other failure.
void check(cudaError_t status, const std::string& what);

#define CHECK_CUDA(function, ...) ::mvtta::cuda::check(function(__VA_ARGS__), #function)

// For destructors, which must not throw: a status other than 0 is a warning.
void clean_up(const std::function<int()>& call);

// CUDA and its libraries shut down in exit handlers, which run before the destructors of older
// static objects. Call this once they have started: from exit() on, clean_up() then does nothing.
void stop_cleaning_up_at_exit();

template <class Object, class Release>
std::shared_ptr<Object> own(Object* handle, Release release) {
  return {handle, [=](Object* owned) { clean_up([&] { return release(owned); }); }};
}

using Memory = std::shared_ptr<void>;
using Stream = std::shared_ptr<CUstream_st>;
using Event = std::shared_ptr<CUevent_st>;

Memory device_memory(Index bytes);  // aligned to 256 bytes
Memory pinned_memory(Index bytes);  // on the host, where the GPU can fetch it unaided
Stream make_stream();
Event make_event(unsigned flags = cudaEventDisableTiming);

// An address so many bytes further on. Null stays null.
inline void* advanced(const void* address, Index bytes) {
  return address == nullptr ? nullptr
                            : const_cast<char*>(static_cast<const char*>(address)) + bytes;
}

// Memory that a step needs only while it runs. Steps run one after another, so they share it.
class Scratch {
 public:
  Memory at_least(Index bytes);

 private:
  Memory memory_;
  Index bytes_ = 0;
};

// Enqueues the work of one node. It keeps alive whatever that work needs.
using Step = std::function<void()>;

// A call of `kernel` with these arguments, for later.
template <class... Parameters>
Step later(void (*kernel)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  return [=] { kernel(arguments...); };
}

// One Step that takes these in turn, and keeps their scratch memory alive.
inline Step in_turn(const std::vector<Step>& steps, const Memory& memory = {}) {
  return [steps, memory] {
    for (const Step& step : steps) step();
  };
}

}  // namespace mvtta::cuda
