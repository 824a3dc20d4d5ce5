#include "backends/cuda/overflow.h"

#include <set>

#include "graph/passes.h"

namespace mvtta::cuda {
namespace {

using Slot = op::Product::Slot;

bool ends_in_relu(const Node& node) {
  const op::Product* product = as_product(node);
  return product != nullptr && product->activation == Activation::kRelu;
}

// The values that a kernel of ours looks at, as it reads or writes them.
std::set<Value> seen_by_our_kernels(const Lowered& lowered) {
  const Graph& graph = lowered.graph;
  std::set<Value> seen;
  for (Value value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    const bool converts = node.is<op::Activate>() &&
                          lowered.storage[value].type != lowered.storage[node.inputs[0]].type;
    if (converts || node.is<op::MaxPool>() || node.is<op::Constant>()) seen.insert(value);
    if (converts || node.is<op::PositiveMask>()) seen.insert(node.inputs[0]);
  }
  return seen;
}

// A ReLU's result can only be too large upwards. As the residual of a later product it then makes
// that one's result +infinity too, provided that the product's other input is checked. This spares
// the widest tensors of a ResNet.
std::set<Value> carried_by_residuals(const Graph& graph) {
  std::set<Value> residuals, carried;
  for (const Node& node : graph.nodes) {
    if (as_product(node) != nullptr) residuals.insert(node.inputs[Slot::kResidual]);
  }
  for (const Node& node : graph.nodes) {
    if (!ends_in_relu(node) || residuals.contains(node.inputs[Slot::kX])) continue;
    const Value residual = node.inputs[Slot::kResidual];
    if (residual != kAbsent && ends_in_relu(graph[residual])) carried.insert(residual);
  }
  return carried;
}

}  // namespace

std::vector<std::vector<Value>> inputs_to_check(const Lowered& lowered) {
  const Graph& graph = lowered.graph;
  std::set<Value> covered = seen_by_our_kernels(lowered);
  covered.merge(carried_by_residuals(graph));
  std::vector<std::vector<Value>> checks(graph.size());
  for (Value value = 0; value < graph.size(); ++value) {
    if (lowered.storage[value].type != Type::kHalf || !ends_in_relu(graph[value])) continue;
    for (const Value input : graph[value].inputs) {
      if (input != kAbsent && covered.insert(input).second) checks[value].push_back(input);
    }
  }
  return checks;
}

}  // namespace mvtta::cuda
