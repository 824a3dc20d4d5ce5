#include "backends/cuda/lowering.h"

#include <algorithm>
#include <tuple>

#include "graph/passes.h"

namespace mvtta::cuda {
namespace {

template <class... Kinds>
bool is_any(const Node& node) {
  return (node.is<Kinds>() || ...);
}

// In `fast`, whatever touches images or tokens takes 16 bits, and so do the two huge layers of
// VGG-16. Features, heads, logits and losses stay float32: they cost almost nothing.
bool gains_from_half(const Graph& graph, const Node& node) {
  constexpr Index kHugeWeight = 1 << 23;
  if (node.is_source() ||
      is_any<op::NormalizePixels, op::OdinStep, op::Dropout, op::SumRows, op::LinearWeightGradient,
             op::ConvWeightGradient, op::LayerNormScaleGradient>(node)) {
    return false;
  }
  if (is_any<op::Linear, op::LinearInputGradient>(node) &&
      graph[node.inputs[op::Product::kWeight]].size() >= kHugeWeight) {
    return true;
  }
  return node.shape.size() > 2 || graph[node.inputs[0]].shape.size() > 2;
}

class Lowering {
 public:
  explicit Lowering(const Graph& graph) : source_(graph), moved_to_(graph.size(), kAbsent) {}

  void add_node(Value value, Type type) {
    Node node = source_[value];
    if (node.is<op::Constant>()) return;  // Each reader asks for it in the form that it needs.
    const bool takes_filter = is_any<op::Conv, op::ConvInputGradient>(node);
    for (Index slot = 0; slot < std::ssize(node.inputs); ++slot) {
      const Storage wanted{type, takes_filter && slot == op::Product::kWeight};
      if (node.inputs[slot] != kAbsent) node.inputs[slot] = as(node.inputs[slot], wanted);
    }
    moved_to_[value] = add(node, {type});

    if (node.is_source()) result_.ports[value] = moved_to_[value];
    if (node.is<op::ConvWeightGradient>()) {
      moved_to_[value] = transposed(moved_to_[value], node.shape[2] * node.shape[3], node.shape[1]);
    }
    result_.origins[moved_to_[value]] = value;
  }

  Lowered finish() {
    for (const auto& [name, value] : source_.outputs) {
      const Value port = as(value, {Type::kFloat});
      result_.graph.outputs[name] = result_.ports[value] = port;
    }
    return std::move(result_);
  }

 private:
  Value add(const Node& node, Storage storage) {
    result_.graph.nodes.push_back(node);
    result_.storage.push_back(storage);
    result_.origins.push_back(kAbsent);
    return result_.graph.size() - 1;
  }

  Value transposed(Value x, Index rows, Index columns) {
    if (rows == 1 || columns == 1) return x;
    return add({op::Transpose{rows, columns}, {x}, result_.graph[x].shape}, result_.storage[x]);
  }

  // The caller's value in the given form, which is made the first time that it is asked for.
  Value as(Value value, Storage wanted) {
    const auto [form, is_new] = forms_.try_emplace({value, wanted.type, wanted.is_filter});
    if (is_new) form->second = make_form(value, wanted);
    return form->second;
  }

  Value make_form(Value value, Storage wanted) {
    const Node& node = source_[value];
    if (node.is<op::Constant>()) return add(node, wanted);
    Value form = moved_to_[value];
    if (node.element == Element::kFloat && result_.storage[form].type != wanted.type) {
      form = add({op::Activate{}, {form, kAbsent}, node.shape}, {wanted.type});
    }
    return wanted.is_filter ? transposed(form, node.shape[1], node.shape[2] * node.shape[3]) : form;
  }

  const Graph& source_;
  std::vector<Value> moved_to_;
  std::map<std::tuple<Value, Type, bool>, Value> forms_;
  Lowered result_;
};

// cuBLASLt can apply a ReLU's mask inside the product before it, if the mask is bits in rows of a
// multiple of 128. That suits most gradients of a ResNet's 1x1 convolutions.
void pack_masks(Lowered& lowered) {
  const std::vector<Index> readers = count_readers(lowered.graph);
  for (const Node& node : lowered.graph.nodes) {
    const auto* gradient = std::get_if<op::ConvInputGradient>(&node.op);
    if (gradient == nullptr || gradient->activation != Activation::kReluGradient) continue;
    const Window& w = gradient->window;
    const Value mask = node.inputs[op::Product::kSaved];
    lowered.storage[mask].is_bits = w.size == 1 && w.stride == 1 && w.padding == 0 &&
                                    node.channels() % 128 == 0 && readers[mask] == 1 &&
                                    lowered.graph[mask].is<op::PositiveMask>();
  }
}

}  // namespace

Index Lowered::bytes(Value value) const {
  if (storage[value].is_bits) return graph[value].size() / 8;
  const bool is_byte = graph[value].element == Element::kByte;
  return graph[value].size() * (is_byte ? 1 : size_of(storage[value].type));
}

Lowered lower(const Graph& graph, Precision precision) {
  // Training does not scale its gradients, which would underflow in 16 bits.
  const bool trains = std::ranges::any_of(graph.nodes, is_any<op::Variable>);
  // A graph without images fits or runs a head, however large its matrices are.
  const bool has_images =
      std::ranges::any_of(graph.nodes, [](const Node& node) { return node.shape.size() > 2; });
  const bool fast = precision == Precision::kFast && has_images && !trains;
  Lowering lowering(graph);
  for (Value value = 0; value < graph.size(); ++value) {
    const bool half = fast && gains_from_half(graph, graph[value]);
    lowering.add_node(value, half ? Type::kHalf : Type::kFloat);
  }
  Lowered lowered = lowering.finish();
  pack_masks(lowered);
  return lowered;
}

}  // namespace mvtta::cuda
