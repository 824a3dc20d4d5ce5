// The CUDA runtime's streams, events and graphs. Work runs only when the host waits for it.
#include <deque>
#include <memory>

#include <set>
#include <vector>

#include "emulator/machine.h"

using emulator::Index;
using emulator::require;
using Work = std::function<void()>;

struct CUgraph_st {
  std::vector<Work> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  std::deque<Work> pending;
  Index done = 0;
  // A stream that waits for a captured one joins its capture, and must be waited for in turn.
  std::shared_ptr<CUgraph_st> capture;
  bool has_unjoined_work = false;

  Index enqueued() const { return done + std::ssize(pending); }

  void run_until(Index count) {
    for (; done < count; ++done) {
      pending.front()();
      pending.pop_front();
    }
  }
};

// A place in a stream.
struct CUevent_st {
  cudaStream_t stream = nullptr;
  Index count = 0;

  void wait() const {
    if (stream != nullptr) stream->run_until(count);
  }
};

namespace {

std::set<cudaStream_t> streams;

}  // namespace

void emulator::enqueue(cudaStream_t stream, Work work) {
  require(streams.contains(stream), "work goes to a stream that we made");
  stream->has_unjoined_work = stream->capture != nullptr;
  if (stream->capture) return stream->capture->nodes.push_back(std::move(work));
  stream->pending.push_back(std::move(work));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned /*flags*/) {
  streams.insert(*pStream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  require(!stream->capture, "nothing waits for a stream while it is captured");
  stream->run_until(stream->enqueued());
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  for (cudaStream_t stream : streams) cudaStreamSynchronize(stream);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {stream, stream->enqueued()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  event->wait();
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  *ms = 1;
  return cudaSuccess;
}

// Waits for the event as it is now, whatever is recorded in it later.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (event->stream != nullptr && event->stream->capture) {
    stream->capture = event->stream->capture;
    event->stream->has_unjoined_work = false;
    return cudaSuccess;
  }
  emulator::enqueue(stream, [place = *event] { place.wait(); });
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  require(!stream->capture, "captures do not nest");
  emulator::machine().is_recording = true;
  stream->capture = std::make_shared<CUgraph_st>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  emulator::machine().is_recording = false;
  *pGraph = new CUgraph_st(*stream->capture);
  for (cudaStream_t other : streams) {
    require(other == stream || !other->has_unjoined_work, "a capture ends with its streams joined");
    other->capture.reset();
  }
  stream->has_unjoined_work = false;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *pGraphExec = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  for (const Work& work : graphExec->nodes) emulator::enqueue(stream, work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  delete graphExec;
  return cudaSuccess;
}
