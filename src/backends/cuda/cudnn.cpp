// Convolutions through cuDNN's graph interface, in 16 bits with the channels last.
//
// One describes a small graph of operations, asks a heuristic which engines can run it, and makes
// a plan from the best. The plan knows its own workspace. Each of these things is a "descriptor",
// which is given attributes and then finalised.
#include "backends/cuda/libraries.h"

#ifdef MVTTA_CUDNN_LIBRARY

#include <cudnn_graph.h>

#include <algorithm>
#include <new>

#include "backends/cuda/cudnn_parts.h"
#include "backends/cuda/shared_library.h"

namespace mvtta::cuda {
namespace {

constexpr std::int64_t kMaxWorkspace = 256 << 20;

void* library() {
  static void* const loaded = load_cudnn(MVTTA_CUDNN_LIBRARY, CUDART_VERSION / 1000);
  return loaded;
}

#define CUDNN(name) FUNCTION_IN(library(), name)
#define CHECK_CUDNN(name, ...) check_status(CUDNN(name)(__VA_ARGS__), #name)

void check_status(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) throw std::bad_alloc();
  const std::string message = concat(call, ": ", CUDNN(cudnnGetErrorString)(status));
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) throw Declined(message);
  fail(message);
}

using Name = cudnnBackendAttributeName_t;
using Numbers = std::vector<std::int64_t>;

class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t raw = nullptr;
    CHECK_CUDNN(cudnnBackendCreateDescriptor, type, &raw);
    handle_ = own(raw, CUDNN(cudnnBackendDestroyDescriptor));
  }

  void* raw() const { return handle_.get(); }

  template <class T>
  Descriptor& set(Name name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    CHECK_CUDNN(cudnnBackendSetAttribute, raw(), name, type, values.size(), values.data());
    return *this;
  }
  template <class T>
  Descriptor& set(Name name, cudnnBackendAttributeType_t type, T value) {
    CHECK_CUDNN(cudnnBackendSetAttribute, raw(), name, type, 1, &value);
    return *this;
  }
  Descriptor& set(Name name, const Numbers& numbers) {
    return set(name, CUDNN_TYPE_INT64, numbers);
  }
  Descriptor& set_parts(Name name, const std::vector<Descriptor>& parts) {
    parts_.insert(parts_.end(), parts.begin(), parts.end());
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw_handles(parts));
  }
  Descriptor& set(Name name, const Descriptor& part) { return set_parts(name, {part}); }

  Descriptor& finish() {
    CHECK_CUDNN(cudnnBackendFinalize, raw());
    return *this;
  }

  // Fills `values`, and drops those for which cuDNN has nothing.
  template <class T>
  std::vector<T> get(Name name, cudnnBackendAttributeType_t type, std::vector<T> values) const {
    std::int64_t count = 0;
    CHECK_CUDNN(cudnnBackendGetAttribute, raw(), name, type, values.size(), &count, values.data());
    values.resize(std::min<std::size_t>(count, values.size()));
    return values;
  }
  std::vector<Descriptor> get_parts(Name name, cudnnBackendDescriptorType_t type, int most) const {
    std::vector<Descriptor> parts;
    while (std::ssize(parts) < most) parts.emplace_back(type);
    const Index found = std::ssize(get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw_handles(parts)));
    parts.erase(parts.begin() + found, parts.end());
    for (Descriptor& part : parts) part.parts_ = parts_;
    return parts;
  }

 private:
  static std::vector<void*> raw_handles(const std::vector<Descriptor>& parts) {
    std::vector<void*> handles(parts.size());
    std::ranges::transform(parts, handles.begin(), &Descriptor::raw);
    return handles;
  }

  std::vector<Descriptor> parts_;  // which this one refers to, and so keeps alive
  std::shared_ptr<void> handle_;
};

// ---- The graph ----

// A tensor's number in the graph. Those from kSum on never reach memory, and are float32.
enum Id : std::int64_t { kX = 1, kWeight, kY, kResidual, kBias, kSum, kWithResidual, kWithBias };

// Sizes are given as n, c, h, w whatever the layout, which only the strides tell.
Descriptor tensor(Id id, const Numbers& sizes) {
  const std::int64_t c = sizes[1], h = sizes[2], w = sizes[3];
  const bool is_virtual = id >= kSum;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           is_virtual ? CUDNN_DATA_FLOAT : CUDNN_DATA_HALF)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, {h * w * c, 1, w * c, c})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Numbers{id})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Numbers{16})
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual)
      .finish();
}

Numbers x_sizes(const Convolution& c) {
  return {c.window.n, c.window.channels, c.window.height, c.window.width};
}

Numbers y_sizes(const Convolution& c) {
  return {c.window.n, c.outputs, c.window.out_height, c.window.out_width};
}

Descriptor filter(const Convolution& c) {
  return tensor(kWeight, {c.outputs, c.window.channels, c.window.size, c.window.size});
}

Descriptor sliding(const Sliding& w) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Numbers{2})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, Numbers{w.padding, w.padding})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, Numbers{w.padding, w.padding})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, Numbers{1, 1})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, Numbers{w.stride, w.stride})
      .finish();
}

// y = mode(x, other), or mode(x) if there is no other.
Descriptor pointwise(cudnnPointwiseMode_t mode, const Descriptor& x, const Descriptor* other,
                     const Descriptor& y) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.finish())
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
  if (other != nullptr) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *other);
  return operation.finish();
}

// y = relu(convolution + residual + bias), in the order for which cuDNN has ready-made kernels.
std::vector<Descriptor> forward(const Convolution& c, const Epilogue& epilogue) {
  const bool adds = epilogue.residual != nullptr, has_bias = epilogue.bias != nullptr;
  const bool relu = epilogue.activation == Activation::kRelu;
  Descriptor sum = tensor(adds || has_bias || relu ? kSum : kY, y_sizes(c));
  std::vector<Descriptor> operations = {
      Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(kX, x_sizes(c)))
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, filter(c))
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, sum)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, sliding(c.window))
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
          .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F)
          .finish()};
  const auto add = [&](const Descriptor& addend, Id result_id) {
    const Descriptor result = tensor(result_id, y_sizes(c));
    operations.push_back(pointwise(CUDNN_POINTWISE_ADD, sum, &addend, result));
    sum = result;
  };
  if (adds) add(tensor(kResidual, y_sizes(c)), has_bias || relu ? kWithResidual : kY);
  if (has_bias) add(tensor(kBias, {1, c.outputs, 1, 1}), relu ? kWithBias : kY);
  if (relu) {
    operations.push_back(pointwise(CUDNN_POINTWISE_RELU_FWD, sum, nullptr, tensor(kY, y_sizes(c))));
  }
  return operations;
}

Descriptor input_gradient(const Convolution& c) {
  return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, tensor(kX, x_sizes(c)))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, filter(c))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, tensor(kY, y_sizes(c)))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, sliding(c.window))
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_TYPE_FLOAT, 0.0F)
      .finish();
}

// ---- Choosing an engine ----

// It must give the same bits in every run, and keep its sums in float32. Nor may it need compiling
// first, which takes longer than a small job does.
bool is_suitable(const Descriptor& configuration) {
  const Descriptor engine =
      configuration.get_parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
          .at(0);
  const auto numerics =
      engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                 std::vector<cudnnBackendNumericalNote_t>(CUDNN_NUMERICAL_NOTE_TYPE_COUNT));
  const auto behaviour =
      engine.get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                 std::vector<cudnnBackendBehaviorNote_t>(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT));
  return std::ranges::count(numerics, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) == 0 &&
         std::ranges::count(numerics, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) == 0 &&
         std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

std::int64_t workspace_bytes(const Descriptor& plan) {
  return plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, Numbers(1)).at(0);
}

// By cuDNN's heuristic and not by timing, so that every run takes the same engine.
Descriptor make_plan(cudnnHandle_t handle, const std::vector<Descriptor>& operations) {
  constexpr int kCandidates = 32;
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .set_parts(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations);
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph.finish())
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A);
  for (const Descriptor& configuration : heuristic.finish().get_parts(
           CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, kCandidates)) {
    if (!is_suitable(configuration)) continue;
    try {
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
      if (workspace_bytes(plan.finish()) <= kMaxWorkspace) return plan;
    } catch (const Declined&) {  // The heuristic only guesses, so the next engine gets its turn.
    }
  }
  throw Declined("cuDNN has no suitable engine for a convolution");
}

// Where each tensor lies.
Descriptor arguments(const Convolution& c, const Epilogue& epilogue, void* workspace) {
  const std::map<Id, const void*> tensors = {{kX, c.x},
                                             {kWeight, c.weight},
                                             {kY, c.y},
                                             {kResidual, epilogue.residual},
                                             {kBias, epilogue.bias}};
  Numbers ids;
  std::vector<const void*> addresses;
  for (const auto& [id, address] : tensors) {
    if (address == nullptr) continue;
    ids.push_back(id);
    addresses.push_back(address);
  }
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .finish();
}

}  // namespace

Cudnn::Cudnn(cudaStream_t stream) {
  cudnnHandle_t handle = nullptr;
  CHECK_CUDNN(cudnnCreate, &handle);
  handle_ = own(handle, CUDNN(cudnnDestroy));
  CHECK_CUDNN(cudnnSetStream, handle, stream);
}

std::string Cudnn::version() const { return concat("cudnn", CUDNN(cudnnGetVersion)()); }

Epilogue Cudnn::fusable(const Convolution& convolution, const Epilogue& epilogue) {
  return convolution.result == Convolution::kY ? Cublas::fusable(epilogue) : Epilogue{};
}

Step Cudnn::plan(const Convolution& convolution, const Epilogue& epilogue, Scratch& workspace) {
  const Convolution& c = convolution;
  const Sliding& w = c.window;
  std::shared_ptr<void>& known =
      plans_[{c.result, c.outputs, w.n, w.height, w.width, w.channels, w.size, w.stride, w.padding,
              epilogue.bias != nullptr, epilogue.residual != nullptr,
              epilogue.activation == Activation::kRelu}];
  if (!known) {
    const auto operations =
        c.result == Convolution::kY ? forward(c, epilogue) : std::vector{input_gradient(c)};
    known = std::make_shared<Descriptor>(make_plan(handle_.get(), operations));
  }
  const auto plan = std::static_pointer_cast<Descriptor>(known);
  const Memory memory = workspace.at_least(workspace_bytes(*plan));
  const Descriptor pack = arguments(c, epilogue, memory.get());
  return in_turn({[=, handle = handle_] {
                   CHECK_CUDNN(cudnnBackendExecute, handle.get(), plan->raw(), pack.raw());
                 }},
                 memory);
}

}  // namespace mvtta::cuda

#else

namespace mvtta::cuda {

Cudnn::Cudnn(cudaStream_t) { fail("this program was built without cuDNN"); }
std::string Cudnn::version() const { return ""; }
Epilogue Cudnn::fusable(const Convolution&, const Epilogue&) { return {}; }
Step Cudnn::plan(const Convolution&, const Epilogue&, Scratch&) { return {}; }

}  // namespace mvtta::cuda

#endif
