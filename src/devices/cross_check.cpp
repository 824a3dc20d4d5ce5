#include "devices/cross_check.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/cpu/cpu_backend.h"
#include "core/error.h"
#include "core/lists.h"
#include "runtime/session.h"

namespace mvtta {
namespace {

constexpr float kLargestIn16Bits = 65504;

bool trains(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, &Node::is<op::Variable>);
}

// The graph with the sizes that the CPU repeats. The images of a batch do not meet unless the graph
// trains, so two of them stand for all. Any other graph keeps its sizes.
Graph for_two_images(Graph graph) {
  if (!takes_images(graph) || trains(graph)) return graph;
  std::vector<bool> by_image(graph.size(), false);
  for (Value value = 0; value < graph.size(); ++value) {
    Node& node = graph[value];
    const auto is_by_image = [&](Value input) { return input != kAbsent && by_image[input]; };
    by_image[value] = node.is<op::Input>() || std::ranges::any_of(node.inputs, is_by_image);
    if (by_image[value]) node.shape[0] = std::min<Index>(node.shape[0], 2);
  }
  return graph;
}

// The first and the last image's part of a value, or all of it if `cut` is no smaller.
Tensor take_part(const Node& whole, const Node& cut, const GpuProgram::Peek& peek) {
  if (cut.size() == whole.size()) return {cut.shape, peek(0, whole.size())};
  const Index row = cut.size() / 2;
  std::vector<float> values = peek(0, row);
  append(values, peek(whole.size() - row, row));
  return {cut.shape, std::move(values)};
}

// Sources compute nothing, and Adam has no result. A loss and its gradient are differences of
// nearly equal numbers once the head is sure, so their relative error tells nothing. Decisions,
// which are bytes, are left to the test of the ops.
bool is_comparable(const Node& node) {
  return !node.is_source() && node.element == Element::kFloat && !node.is<op::AdamUpdate>() &&
         !node.is<op::CrossEntropy>() && !node.is<op::CrossEntropyGradient>();
}

bool is_zero(const Tensor& tensor) {
  return std::ranges::all_of(tensor.values(), [](float x) { return x == 0; });
}

class Checker {
 public:
  Checker(const Graph& graph, bool in_16_bits)
      : whole_(graph),
        graph_(for_two_images(graph)),
        in_16_bits_(in_16_bits),
        last_reader_(graph.size(), kAbsent) {
    for (Value value = 0; value < graph.size(); ++value) {
      for (const Value input : graph[value].inputs) {
        if (input != kAbsent && !graph[input].is_source()) last_reader_[input] = value;
      }
    }
    for (const auto& output : graph.outputs) last_reader_[output.second] = kAbsent;
  }

  // Takes in a node that the GPU has just computed.
  void check_layer(Value value, const GpuProgram::Peek& peek) {
    if (has_ended()) return;
    const Node& node = graph_[value];
    on_gpu_[value] = take_part(whole_[value], node, peek);
    if (is_comparable(node)) {
      const std::string name = node.name.empty() ? to_string(whole_[value].shape) : node.name;
      compare(concat(op_name(node.op), ' ', name), on_gpu_[value], layer_on_cpu(node),
              limit_for(node));
    }
    if (as_product(node) != nullptr) {
      const auto operand_is_zero = [&](Value input) {
        return on_gpu_.contains(input) && is_zero(on_gpu_.at(input));
      };
      multiplied_zeros_ = multiplied_zeros_ || operand_is_zero(node.inputs[op::Product::kX]) ||
                          operand_is_zero(node.inputs[op::Product::kWeight]);
    }
    std::erase_if(on_gpu_, [&](const auto& kept) { return last_reader_[kept.first] == value; });
  }

  // The job will replay a recording of the kernels, which must give what they gave one by one.
  void check_replay(GpuProgram& program) {
    if (has_ended()) return;
    program.run();
    for (const auto& output : graph_.outputs) {
      const Value value = output.second;
      std::vector<float> all(whole_[value].size());
      program.read(value, all);
      const auto peek = [&](Index first, Index count) {
        return std::vector(all.begin() + first, all.begin() + first + count);
      };
      const Tensor watched =
          std::exchange(on_gpu_.at(value), take_part(whole_[value], graph_[value], peek));
      compare("a second run's " + output.first, on_gpu_.at(value), watched,
              limit_for(graph_[value]));
    }
  }

  void check_features() {
    if (has_ended() || !graph_.outputs.contains("features")) return;
    const Value features = graph_.outputs.at("features");
    Graph graph = graph_;
    graph.outputs = {{"features", features}};
    Tensors inputs;
    for (const auto& [value, tensor] : on_gpu_) {
      if (graph[value].is<op::Input>()) inputs[graph[value].name] = tensor;
    }
    compare("features", on_gpu_.at(features), Session(*cpu_, graph).evaluate(inputs).at("features"),
            in_16_bits_ ? 1e-2 : 5e-5);
  }

  CrossCheck result() const { return {fault_, !multiplied_zeros_ && !overflowed_}; }

 private:
  bool has_ended() const { return overflowed_ || !fault_.empty(); }

  // Matrices sum over many more terms than the layers on images do, with more rounding.
  double limit_for(const Node& node) const {
    return in_16_bits_ ? 2e-2 : node.shape.size() > 2 ? 1e-4 : 1e-3;
  }

  Tensor layer_on_cpu(Node node) {
    Graph graph;
    Tensors inputs;
    for (Value& input : node.inputs) {
      if (input == kAbsent) continue;
      const Node& from = graph_[input];
      if (from.is<op::Constant>()) {
        input = graph.add(from.op, {}, from.shape);
      } else {
        const std::string name = concat(graph.size());
        inputs[name] = on_gpu_.at(input);
        input = graph.input(name, from.shape, from.element);
      }
    }
    graph.outputs["result"] = graph.add(node.op, node.inputs, node.shape, node.element);
    return Session(*cpu_, graph).evaluate(inputs).at("result");
  }

  // An overflow is no fault of the GPU's, and the job itself reports it.
  void compare(const std::string& what, const Tensor& actual, const Tensor& expected,
               double limit) {
    if (has_ended()) return;
    const float range = in_16_bits_ ? kLargestIn16Bits : INFINITY;
    overflowed_ =
        !std::ranges::all_of(expected.values(), [&](float x) { return std::abs(x) < range; });
    if (overflowed_) return;
    const double error = relative_error(actual.values(), expected.values());
    if (error > limit) fault_ = concat(what, " is off by ", error);
  }

  const Graph& whole_;
  const Graph graph_;
  const bool in_16_bits_;
  const std::unique_ptr<Backend> cpu_ = make_cpu_backend(Precision::kStrict);
  std::vector<Value> last_reader_;
  std::map<Value, Tensor> on_gpu_;  // the values that are still to be read
  std::string fault_;
  bool overflowed_ = false;
  bool multiplied_zeros_ = false;
};

}  // namespace

bool takes_images(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [](const Node& node) { return node.is<op::Input>() && node.shape.size() == 4; });
}

CrossCheck cross_check(GpuProgram& program, const Graph& graph) {
  Checker checker(graph, program.uses_16_bits());
  program.run_watched([&](Value value, const auto& peek) { checker.check_layer(value, peek); });
  if (!trains(graph)) checker.check_replay(program);  // A second run would be a second step.
  checker.check_features();
  return checker.result();
}

}  // namespace mvtta
