// cuDNN's graph interface as plain loops, for the graphs that the back end builds. It offers four
// engines, of which only the last may be chosen.
#include <cudnn_graph.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include <vector>

#include "emulator/machine.h"

using namespace emulator;

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace {

using Name = cudnnBackendAttributeName_t;
using Values = std::vector<double>;

enum Engine { kUnrepeatable, kCompiledAtRunTime, kUnsupported, kGood, kEngines };

// Every attribute is a list of words. One that names another descriptor holds its address, so
// AddressSanitizer sees it if that one is destroyed too early.
struct Descriptor {
  cudnnBackendDescriptorType_t type;
  std::map<Name, std::vector<std::int64_t>> attributes;
  bool finished = false;
  Engine engine = kGood;
  const Descriptor* graph = nullptr;  // of a configuration

  const std::vector<std::int64_t>& list(Name name) const {
    require(attributes.contains(name), "a descriptor has the attributes that it needs");
    return attributes.at(name);
  }
  std::int64_t word(Name name) const { return list(name).at(0); }
  const Descriptor& part(Name name, int i = 0) const {
    const Descriptor& other = *std::bit_cast<const Descriptor*>(list(name).at(i));
    require(other.finished, "a descriptor is finalised before another uses it");
    return other;
  }
};

Descriptor& behind(const void* handle) {
  return *static_cast<Descriptor*>(const_cast<void*>(handle));
}

std::size_t size_of(cudnnBackendAttributeType_t type) {
  if (type == CUDNN_TYPE_BOOLEAN) return 1;
  const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_HANDLE ||
                    type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  return wide ? 8 : 4;
}

// Lies in memory as [n, h, w, c].
struct Tensor {
  std::int64_t id;
  bool is_virtual;
  Index n, c, h, w;

  explicit Tensor(const Descriptor& d)
      : id(d.word(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
        is_virtual(d.word(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0) {
    const auto& sizes = d.list(CUDNN_ATTR_TENSOR_DIMENSIONS);
    n = sizes.at(0), c = sizes.at(1), h = sizes.at(2), w = sizes.at(3);
    require(d.list(CUDNN_ATTR_TENSOR_STRIDES) == std::vector<std::int64_t>{h * w * c, 1, w * c, c},
            "a tensor has its channels last");
    require(c % 8 == 0, "tensor cores get channels in multiples of 8");
    require(
        d.word(CUDNN_ATTR_TENSOR_DATA_TYPE) == (is_virtual ? CUDNN_DATA_FLOAT : CUDNN_DATA_HALF),
        "memory holds float16, and values on their way are float32");
  }

  Index size() const { return n * c * h * w; }
  Index pixel(Index i, Index row, Index column) const { return ((i * h + row) * w + column) * c; }
};

// The values of a graph's tensors during one run.
struct Run {
  std::map<std::int64_t, void*> addresses;
  std::map<std::int64_t, Values> virtuals;
  double error = 0;

  Array array(const Tensor& t) const {
    require(addresses.contains(t.id), "each tensor in memory is given an address");
    require(reinterpret_cast<std::uintptr_t>(addresses.at(t.id)) % 16 == 0, "a tensor is aligned");
    return {addresses.at(t.id), true, t.size()};
  }
  Values read(const Tensor& t) const {
    if (t.is_virtual) return virtuals.at(t.id);
    const Array from = array(t);
    Values values(t.size());
    for (Index i = 0; i < t.size(); ++i) values[i] = from[i];
    return values;
  }
  void write(const Tensor& t, const Values& values) {
    if (t.is_virtual) {
      virtuals[t.id] = values;
      return;
    }
    const Array to = array(t);
    for (Index i = 0; i < t.size(); ++i) to.set(i, values[i] * (1 + error));
  }
};

using Operation = std::function<void(Run&)>;

// The convolution and its input gradient are the same sum over x * w * y, with one left out.
Operation convolution(const Tensor& x, const Tensor& w, const Tensor& y, const Descriptor& window,
                      bool forward) {
  const Index padding = window.word(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  const Index stride = window.word(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
  require(window.word(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION,
          "a filter is not flipped");
  require(window.word(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) == CUDNN_DATA_FLOAT, "sums are float32");
  require(x.n == y.n && x.c == w.c && y.c == w.n && y.h == (x.h + 2 * padding - w.h) / stride + 1 &&
              y.w == (x.w + 2 * padding - w.w) / stride + 1,
          "the shapes of a convolution fit");
  return [=](Run& run) {
    Values xs = forward ? run.read(x) : Values(x.size()),
           ys = forward ? Values(y.size()) : run.read(y);
    const Values ws = run.read(w);
    for (Index at = 0; at < y.size() * w.h * w.w; ++at) {
      const Index tap = at % (w.h * w.w), out = at / (w.h * w.w), pixel = out / y.c;
      const Index row = pixel / y.w % y.h * stride - padding + tap / w.w;
      const Index column = pixel % y.w * stride - padding + tap % w.w;
      if (row < 0 || row >= x.h || column < 0 || column >= x.w) continue;
      double* input = &xs[x.pixel(pixel / (y.h * y.w), row, column)];
      const double* weight = &ws[w.pixel(out % y.c, tap / w.w, tap % w.w)];
      for (Index c = 0; c < x.c; ++c) {
        (forward ? ys[out] : input[c]) += weight[c] * (forward ? input[c] : ys[out]);
      }
    }
    run.write(forward ? y : x, forward ? ys : xs);
  };
}

// A ReLU that turns NaN into 0, as the documentation allows.
Operation pointwise(const Descriptor& d) {
  const Tensor x(d.part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
  const Tensor y(d.part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC));
  const auto mode =
      d.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR).word(CUDNN_ATTR_POINTWISE_MODE);
  const bool adds = mode == CUDNN_POINTWISE_ADD;
  require(adds || mode == CUDNN_POINTWISE_RELU_FWD, "a fused function is a sum or ReLU");
  const Tensor other(adds ? d.part(CUDNN_ATTR_OPERATION_POINTWISE_BDESC)
                          : d.part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
  return [=](Run& run) {
    Values values = run.read(x);
    const Values addend = run.read(other);
    for (Index i = 0; i < x.size(); ++i) {
      values[i] = adds ? values[i] + addend[i % other.size()] : std::max(0.0, values[i]);
    }
    run.write(y, values);
  };
}

struct Graph {
  std::vector<Operation> operations;
  Call call = Call::kConvolution;
  Index rows = 0;  // output pixels

  explicit Graph(const Descriptor& graph) {
    for (int i = 0; i < std::ssize(graph.list(CUDNN_ATTR_OPERATIONGRAPH_OPS)); ++i) {
      add(graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS, i));
    }
  }

  void add(const Descriptor& d) {
    const auto add_convolution = [&](Name x, Name w, Name y, Name window, bool forward) {
      rows = Tensor(d.part(y)).size() / Tensor(d.part(y)).c;
      operations.push_back(convolution(Tensor(d.part(x)), Tensor(d.part(w)), Tensor(d.part(y)),
                                       d.part(window), forward));
    };
    if (d.type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) {
      call = Call::kFusedConvolution;
      operations.push_back(pointwise(d));
    } else if (d.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) {
      add_convolution(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, true);
    } else {
      call = Call::kConvolutionGradient;
      add_convolution(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, false);
    }
  }

  // A fused graph needs more than the convolution alone would.
  Index workspace() const { return 2048 * std::ssize(operations); }
};

Graph graph_of(const Descriptor& plan) {
  return Graph(*plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).graph);
}

// How many engines the heuristic offers.
Index offer_engines(const Descriptor& heuristic, Index most, void* const* configurations) {
  const Descriptor& graph = heuristic.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
  const Machine::Declines declines = machine().libraries_decline;
  const bool fused = Graph(graph).call == Call::kFusedConvolution;
  if (declines == Machine::kEverything || (declines == Machine::kFusedCalls && fused)) return 0;
  for (int i = 0; i < kEngines && i < most; ++i) {
    behind(configurations[i]) = {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, {}, true, Engine(i), &graph};
  }
  return kEngines;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's own.

std::size_t cudnnGetVersion() { return 0; }
std::size_t cudnnGetCudartVersion() { return CUDART_VERSION; }
const char* cudnnGetErrorString(cudnnStatus_t) { return "an emulated status"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, void** descriptor) {
  *descriptor = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(void* descriptor) {
  delete &behind(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(void* descriptor, Name name,
                                       cudnnBackendAttributeType_t type, int64_t count,
                                       const void* values) {
  require(!behind(descriptor).finished, "a finalised descriptor does not change");
  std::vector<std::int64_t>& words = behind(descriptor).attributes[name];
  words.assign(count, 0);
  for (Index i = 0; i < count; ++i) {
    std::memcpy(&words[i], static_cast<const char*>(values) + i * size_of(type), size_of(type));
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(void* descriptor) {
  Descriptor& d = behind(descriptor);
  if (d.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
    const Engine engine = d.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).engine;
    if (engine == kUnsupported) return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
    require(engine == kGood, "an engine is repeatable, and needs no compiling");
  }
  d.finished = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(void* descriptor, Name name, cudnnBackendAttributeType_t,
                                       int64_t most, int64_t* count, void* values) {
  const Descriptor& d = behind(descriptor);
  require(d.finished && most > 0, "a descriptor is finalised before it is read");
  *count = 1;
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    *count = offer_engines(d, most, static_cast<void**>(values));
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    behind(*static_cast<void**>(values)) = {CUDNN_BACKEND_ENGINE_DESCRIPTOR, {}, true, d.engine};
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
    *static_cast<int*>(values) = d.engine == kUnrepeatable ? CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC
                                                           : CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
  } else if (name == CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE) {
    *static_cast<int*>(values) = CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    *count = d.engine == kCompiledAtRunTime ? 1 : 0;
  } else {
    require(name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, "an attribute is emulated");
    *static_cast<std::int64_t*>(values) = graph_of(d).workspace();
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, void* plan, void* arguments) {
  if (machine().libraries_fail) return CUDNN_STATUS_EXECUTION_FAILED;
  const Graph graph = graph_of(behind(plan));
  const Descriptor& pack = behind(arguments);
  Run start{.error = machine().note_call(graph.call, graph.rows)};
  for (std::size_t i = 0; i < pack.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS).size(); ++i) {
    start.addresses[pack.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)[i]] =
        std::bit_cast<void*>(pack.list(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(i));
  }
  const auto* workspace = std::bit_cast<void*>(pack.word(CUDNN_ATTR_VARIANT_PACK_WORKSPACE));
  enqueue(handle->stream, [=] {
    require_device_memory(workspace, graph.workspace());
    Run run = start;
    for (const Operation& operation : graph.operations) operation(run);
  });
  return CUDNN_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
