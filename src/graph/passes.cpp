#include "graph/passes.h"

#include <algorithm>
#include <type_traits>

namespace mvtta {
namespace {

using Slot = op::Product::Slot;

// Makes `consumer` do the work of `producer`, which then has no reader left.
void absorb(Node& consumer, const Node& producer) {
  consumer.op = producer.op;
  consumer.inputs = producer.inputs;
  if (consumer.name.empty()) consumer.name = producer.name;
}

// Moves a scale for each output channel into a product's weight, if both are constant.
bool scale_weight(Graph& graph, Value product, Value scale) {
  const Value weight = graph[product].inputs[Slot::kWeight];
  if (!graph[weight].is<op::Constant>() || !graph[scale].is<op::Constant>()) return false;
  const op::Constant scaled{std::get<op::Constant>(graph[weight].op).values(),
                            std::get<op::Constant>(graph[scale].op).values()};
  const Value folded = graph.add(scaled, {}, graph[weight].shape);
  graph[product].inputs[Slot::kWeight] = folded;
  return true;
}

// bias * scale + shift. All are constants, but the bias or the shift may be absent.
Value scaled_bias(Graph& graph, Value bias, Value scale, Value shift) {
  if (bias == kAbsent) return shift;
  const auto at = [&](Value value, Index c) -> double {
    return value == kAbsent ? 0 : std::get<op::Constant>(graph[value].op).tensor[c];
  };
  std::vector<float> values(graph[bias].size());
  for (Index c = 0; c < std::ssize(values); ++c)
    values[c] = static_cast<float>(at(bias, c) * at(scale, c) + at(shift, c));
  return graph.constant({graph[bias].shape, values});
}

// A frozen BatchNorm or LayerScale scales each output channel by s and shifts it by t, so it can
// move into the convolution or linear layer beside it:
//   forward:   (product(x, w) + b) * s + t = product(x, w * s) + (b * s + t)
//   backward:  input_gradient(dy * s, w)   = input_gradient(dy, w * s)
void fold_batch_norm(Graph& graph) {
  const std::vector<Index> readers = count_readers(graph);
  const auto is_fixed = [&](Value value) {
    return value == kAbsent || graph[value].is<op::Constant>();
  };
  for (Value y = 0; y < std::ssize(readers); ++y) {
    const Node node = graph[y];
    if (node.inputs.empty() || readers[node.inputs[0]] != 1) continue;
    const Value x = node.inputs[0];
    const Node before = graph[x];
    if (node.is<op::ScaleShift>() && (before.is<op::Conv>() || before.is<op::Linear>())) {
      const Value bias = before.inputs[Slot::kBias];
      const Value scale = node.inputs[1];
      const Value shift = node.inputs[2];
      if (!is_fixed(bias) || !is_fixed(shift) || !scale_weight(graph, x, scale)) continue;
      const Value folded_bias = scaled_bias(graph, bias, scale, shift);
      absorb(graph[y], graph[x]);
      graph[y].inputs[Slot::kBias] = folded_bias;
    } else if ((node.is<op::ConvInputGradient>() || node.is<op::LinearInputGradient>()) &&
               before.is<op::ScaleShift>()) {
      if (before.inputs[2] != kAbsent || !scale_weight(graph, y, before.inputs[1])) continue;
      graph[y].inputs[Slot::kX] = before.inputs[0];
    }
  }
}

// In the gradient of max_pool(relu(x)), only the winner of each window matters, and it passed the
// ReLU exactly if the pooled value is positive. So the mask can be taken of the pooled image, which
// is a quarter of the size, and applied before the pooling's gradient, where a product can fuse it.
void mask_after_pooling(Graph& graph) {
  const std::vector<Index> readers = count_readers(graph);
  for (Node& masked : graph.nodes) {
    if (!masked.is<op::Activate>() || masked.inputs[1] == kAbsent) continue;
    const Value spread = masked.inputs[0], mask = masked.inputs[1];
    if (!graph[spread].is<op::MaxPoolGradient>() || !graph[mask].is<op::PositiveMask>()) continue;
    if (readers[spread] != 1 || readers[mask] != 1 || mask < spread) continue;
    const Node gradient = graph[spread];
    const Value dy = gradient.inputs[0], winners = gradient.inputs[1];
    const auto pooled = std::ranges::find_if(graph.nodes, [&](const Node& node) {
      return node.is<op::MaxPool>() && node.inputs == graph[mask].inputs &&
             node.inputs == graph[winners].inputs;
    });
    if (pooled == graph.nodes.end()) continue;
    // The three nodes keep their places, and change roles.
    graph[spread] = {
        op::PositiveMask{}, {pooled - graph.nodes.begin()}, pooled->shape, Element::kByte};
    graph[mask] = {masked.op, {dy, spread}, pooled->shape};
    masked = {gradient.op, {mask, winners}, gradient.shape};
  }
}

// A product followed by an Add, an activation or both becomes one node. Its result is then finished
// while it is still in the registers, and is written to memory once.
void fuse(Graph& graph) {
  const std::vector<Index> readers = count_readers(graph);
  // A product can take on more work if nothing else reads it and its activation is still to come.
  const auto is_open = [&](Value value) {
    const op::Product* product = as_product(graph[value]);
    return product != nullptr && readers[value] == 1 && product->activation == Activation::kNone;
  };
  for (Node& node : graph.nodes) {
    std::vector<Value> inputs = node.inputs;
    if (node.is<op::Add>() && graph[inputs[0]].size() == graph[inputs[1]].size()) {
      if (!is_open(inputs[0])) std::swap(inputs[0], inputs[1]);
      if (!is_open(inputs[0]) || graph[inputs[0]].inputs[Slot::kResidual] != kAbsent) continue;
      absorb(node, graph[inputs[0]]);
      node.inputs[Slot::kResidual] = inputs[1];
    } else if (node.is<op::Activate>() && is_open(inputs[0])) {
      const Activation activation = std::get<op::Activate>(node.op).activation;
      absorb(node, graph[inputs[0]]);
      const_cast<op::Product*>(as_product(node))->activation = activation;
      node.inputs[Slot::kSaved] = inputs[1];
    }
  }
}

// Which values a run must compute. Going backwards, each needed node marks its inputs. A folded
// weight lies after its reader, but it has no inputs of its own to mark.
std::vector<bool> needed_values(const Graph& graph) {
  std::vector<bool> needed(graph.size(), false);
  for (const auto& output : graph.outputs) needed[output.second] = true;
  for (Value value = graph.size() - 1; value >= 0; --value) {
    const Node& node = graph[value];
    if (node.is<op::Input>() || node.is<op::Variable>() || node.is<op::AdamUpdate>()) {
      needed[value] = true;
    }
    for (const Value input : node.inputs) {
      if (needed[value] && input != kAbsent) needed[input] = true;
    }
  }
  return needed;
}

// The needed values in running order: sources first, and masks right after what they describe.
std::vector<Value> schedule(const Graph& graph, bool masks_early) {
  const std::vector<bool> needed = needed_values(graph);
  std::vector<Value> order;
  for (Value value = 0; value < graph.size(); ++value) {
    if (needed[value]) order.push_back(value);
  }
  const auto turn = [&](Value value) -> Index {
    const Node& node = graph[value];
    if (node.is_source()) return -1;
    return masks_early && node.element == Element::kByte ? node.inputs[0] : value;
  };
  std::stable_sort(order.begin(), order.end(), [&](Value a, Value b) { return turn(a) < turn(b); });
  return order;
}

// The graph with only these nodes, in this order, and every Value renumbered to match.
Graph reordered(const Graph& graph, const std::vector<Value>& order) {
  Graph result;
  std::vector<Value> moved_to(graph.size(), kAbsent);
  for (const Value value : order) {
    moved_to[value] = result.size();
    for (Value& input : result.nodes.emplace_back(graph[value]).inputs) {
      if (input != kAbsent) input = moved_to[input];
    }
  }
  for (const auto& [name, value] : graph.outputs) result.outputs[name] = moved_to[value];
  return result;
}

}  // namespace

std::vector<Index> count_readers(const Graph& graph) {
  std::vector<Index> readers(graph.size(), 0);
  for (const Node& node : graph.nodes) {
    for (const Value input : node.inputs) {
      if (input != kAbsent) ++readers[input];
    }
  }
  for (const auto& output : graph.outputs) ++readers[output.second];
  return readers;
}

const op::Product* as_product(const Node& node) {
  const auto cast = [](const auto& kind) -> const op::Product* {
    if constexpr (std::is_base_of_v<op::Product, std::decay_t<decltype(kind)>>) return &kind;
    return nullptr;
  };
  return std::visit(cast, node.op);
}

Graph optimize(Graph graph, const Passes& passes) {
  if (passes.fold_batch_norm) fold_batch_norm(graph);
  graph = reordered(graph, schedule(graph, false));  // so that dead nodes do not count as readers
  if (passes.mask_after_pooling) mask_after_pooling(graph);
  if (passes.fuse) fuse(graph);
  return reordered(graph, schedule(graph, passes.take_masks_early));
}

}  // namespace mvtta
