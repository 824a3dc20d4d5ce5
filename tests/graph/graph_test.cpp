// Gradient rules and passes, on the reference back end.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "backends/reference/reference_backend.h"
#include "core/random.h"
#include "devices/selftest.h"
#include "features/graphs.h"
#include "graph/memory_plan.h"
#include "support/files.h"

namespace mvtta {
namespace {

double dot(const Tensor& a, const Tensor& b) {
  return std::inner_product(a.data(), a.data() + a.size(), b.data(), 0.0);
}

// sum(y * dy) with the input `name` moved by step * direction.
double moved_loss(OpCase op_case, const std::string& name, const Tensor& direction, float step) {
  Tensor& input = op_case.inputs.at(name);
  std::vector<float> moved(input.size());
  for (Index i = 0; i < input.size(); ++i) moved[i] = input[i] + step * direction[i];
  input = Tensor(input.shape(), moved);
  return dot(run_case(*make_reference_backend(), op_case).at("y"), op_case.inputs.at("dy"));
}

template <class Kind>
Index count_ops(const Graph& graph) {
  return std::count_if(graph.nodes.begin(), graph.nodes.end(),
                       [](const Node& node) { return node.is<Kind>(); });
}

Graph tiny_odin_graph(Backbone backbone) {
  const Weights weights = seeded_weights(backbone, true, 0);
  return odin_graph(weights, checkpoint_head(weights), 1, Start::kImage, {}, 1);
}

}  // namespace

TEST_CASE("even the short form of the op table holds every op") {
  std::set<std::size_t> seen;
  for (const OpCase& op_case : essential_cases()) {
    for (const Node& node : op_case.graph.nodes) seen.insert(node.op.index());
  }
  CHECK(seen.size() == std::variant_size_v<Op>);
}

TEST_CASE("gradients agree with finite differences") {
  Index checked = 0;
  for (const OpCase& op_case : op_cases()) {
    if (op_case.name.find("ties") != std::string::npos) continue;  // no derivative at a tie
    const Tensors results = run_case(*make_reference_backend(), op_case);
    for (const auto& input : op_case.inputs) {
      const std::string& name = input.first;
      if (!results.contains("d" + name)) continue;
      const Tensor& gradient = results.at("d" + name);
      const Tensor direction = Random(checked++).tensor(gradient.shape(), -1, 1);
      constexpr float kStep = 1e-3F;
      const double slope = (moved_loss(op_case, name, direction, kStep) -
                            moved_loss(op_case, name, direction, -kStep)) /
                           (2 * kStep);
      INFO(op_case.name, " ", name);
      CHECK(std::abs(slope - dot(gradient, direction)) < 2e-2 * std::sqrt(dot(gradient, gradient)));
    }
  }
  CHECK(checked > 40);
}

TEST_CASE("each pass keeps the results") {
  const auto backend = make_reference_backend();
  for (const OpCase& op_case : network_cases()) {
    for (bool Passes::*pass : {&Passes::fold_batch_norm, &Passes::fuse, &Passes::mask_after_pooling,
                               &Passes::take_masks_early}) {
      Passes only = Passes::none();
      only.*pass = true;
      const CaseReport report = check_case(*backend, op_case, only);
      CHECK_MESSAGE(report.passed(), report.name, " ", report.worst_result, " ", report.error);
    }
  }
}

TEST_CASE("the passes leave no BatchNorm or residual on its own in ResNet's ODIN") {
  const Graph graph = tiny_odin_graph(parse_backbone("resnet50"));
  CHECK(count_ops<op::ScaleShift>(optimize(graph, Passes::none())) > 0);
  CHECK(count_ops<op::ScaleShift>(optimize(graph, {})) == 0);
  CHECK(count_ops<op::Add>(optimize(graph, {})) == 0);
}

TEST_CASE("LayerScale, and BatchNorm after a bias, fold into their products in both directions") {
  for (const char* name : {"dinov2_s", "vgg11_bn"}) {
    const Weights weights = seeded_weights(find_architecture(name, true), 0);
    const Graph graph = odin_graph(weights, checkpoint_head(weights), 1, Start::kImage, {}, 1);
    CHECK(count_ops<op::ScaleShift>(optimize(graph, Passes::none())) > 0);
    CHECK(count_ops<op::ScaleShift>(optimize(graph, {})) == 0);
  }
}

TEST_CASE("planned values never overlap while they are alive, and early masks save memory") {
  const auto plan_for = [](const Graph& graph) {
    const auto bytes_of = [&](Value value) -> Index {
      if (graph[value].is<op::Constant>()) return 0;
      return graph[value].size() * (graph[value].element == Element::kByte ? 1 : 4);
    };
    const MemoryPlan plan = plan_memory(graph, bytes_of, true);
    Index clashes = 0;
    for (Value reader = 0; reader < graph.size(); ++reader) {
      for (const Value input : graph[reader].inputs) {
        for (Value writer = input + 1; input != kAbsent && writer <= reader; ++writer) {
          clashes += std::max(plan.offsets[input], plan.offsets[writer]) <
                     std::min(plan.offsets[input] + bytes_of(input),
                              plan.offsets[writer] + bytes_of(writer));
        }
      }
    }
    CHECK(clashes == 0);
    return plan.total_bytes;
  };
  const Graph graph = tiny_odin_graph(parse_backbone("vgg16"));
  CHECK(plan_for(optimize(graph, {})) < plan_for(optimize(graph, {.take_masks_early = false})));
}

TEST_CASE("a result overwrites an input only if nothing needs that input later") {
  Graph graph;
  const Value source = graph.input("x", {64});
  const Value kept = layer::relu(graph, source);
  const Value spent = layer::relu(graph, kept);
  const Value spent_too = layer::relu(graph, spent);
  const Value output = graph.outputs["y"] = layer::add(graph, spent_too, kept);
  const Value last = graph.outputs["z"] = layer::relu(graph, output);
  const auto offsets = [&](bool reuse) {
    const auto first_input = [](const Node& n) { return n.is_source() ? kAbsent : n.inputs[0]; };
    const auto bytes_of = [](Value) -> Index { return 256; };
    return plan_memory(graph, bytes_of, reuse, first_input).offsets;
  };
  const std::vector<Index> at = offsets(true);
  CHECK(at[kept] != at[source]);
  CHECK(at[spent] != at[kept]);
  CHECK(at[spent_too] == at[spent]);
  CHECK(at[output] == at[spent]);
  CHECK(at[last] != at[output]);
  CHECK(offsets(false)[spent_too] != offsets(false)[spent]);
}

TEST_CASE("the full-size backbones have torchvision's numbers of parameters") {
  const auto parameters = [](const char* backbone) {
    Index count = 0;
    for (const auto& [name, shape] : tensor_table({find_architecture(backbone)})) {
      if (name.find("running_") == std::string::npos) count += element_count(shape);
    }
    return count;
  };
  CHECK(parameters("resnet18") == 11689512);
  CHECK(parameters("resnet34") == 21797672);
  CHECK(parameters("resnet50") == 25557032);
  CHECK(parameters("resnet101") == 44549160);
  CHECK(parameters("resnet152") == 60192808);
  CHECK(parameters("wide_resnet50_2") == 68883240);
  CHECK(parameters("wide_resnet101_2") == 126886696);
  CHECK(parameters("vgg11") == 132863336);
  CHECK(parameters("vgg13_bn") == 133053736);
  CHECK(parameters("vgg16") == 138357544);
  CHECK(parameters("vgg19_bn") == 143678248);
  CHECK(parameters("vit_b16") == 86567656);
  CHECK(parameters("vit_b32") == 88224232);
  CHECK(parameters("vit_l16") == 304326632);
}

TEST_CASE("ViT's features are the same whether or not its last block updates every token") {
  const Weights weights = seeded_weights(parse_backbone("vit_b16"), true, 0);
  const Tensors inputs = {{"image", Random(0).tensor({2, 64, 64, 3}, -2, 2)}};
  const auto backend = make_reference_backend();
  const auto features = [&](bool layers) {
    Session session(*backend, inspection_graph(weights, 2, Start::kImage, layers));
    return session.evaluate(inputs).at("features");
  };
  CHECK(relative_error(features(false).values(), features(true).values()) < 1e-7);
}

TEST_CASE("a missing or misshapen tensor is reported by name") {
  Weights weights = seeded_weights(parse_backbone("resnet50"), true, 0);
  const auto build = [&] { feature_graph(weights, 1, Start::kImage); };
  weights.tensors["layer2.0.bn1.bias"] = Tensor::filled({5}, 0);
  CHECK(test::fails_with("layer2.0.bn1.bias is [5], not [8]", build));
  weights.tensors.erase("conv1.weight");
  CHECK(test::fails_with("conv1.weight is missing", build));
}

}  // namespace mvtta
