// Cases that are whole networks. They find faults that no single op shows, such as in the fusing of
// ops or the reuse of memory.
#include "core/random.h"
#include "devices/op_cases.h"
#include "features/graphs.h"
#include "graph/gradient.h"
#include "training/head_runner.h"

namespace mvtta {
namespace {

constexpr Index kBatch = 2;

// The features, and the gradient of a random mix of them for the image and, if `trained`, for
// every parameter. The frozen network gives the features of several depths, and the other the plain
// ones.
OpCase backbone_case(const Architecture& tiny, bool trained) {
  Weights weights = seeded_weights(tiny, 0);
  weights.several_depths = !trained;
  OpCase result{.name = "tiny " + tiny.name + (trained ? ", trained" : "")};
  Graph& graph = result.graph;
  Builder builder(graph, weights.tensors);
  builder.trainable = [=](const std::string&) { return trained; };
  const Value image = append_image(graph, weights, kBatch, Start::kImage);
  const Value features = graph.outputs["features"] = append_backbone(builder, image, weights);

  std::vector<Value> targets = {image};
  for (Value value = 0; value < graph.size(); ++value) {
    if (graph[value].is<op::Variable>()) targets.push_back(value);
  }
  const Value mix = graph.constant(Random(2).tensor(graph[features].shape, -1, 1));
  const std::vector<Value> gradients = append_gradient(graph, features, mix, targets);
  for (Index i = 0; i < std::ssize(targets); ++i) {
    graph.outputs["d" + graph[targets[i]].name] = gradients[i];
  }
  result.inputs["image"] = Random(1).tensor(graph[image].shape, -2, 2);
  return result;
}

OpCase head_training_case() {
  OpCase result{.name = "four steps of head training", .runs = 4};
  Random random(3);
  result.inputs = {{"features", random.tensor({6, 45}, -1, 1)},
                   {"targets", random.tensor({6, 5}, 0, 0.1)}};
  append_head_training(result.graph, result.graph.input("features", {6, 45}),
                       initial_head({45, 33, 17, 5}, 0.2F, 0), {.batch = 6});
  return result;
}

}  // namespace

std::vector<OpCase> network_cases() {
  std::vector<OpCase> cases = {head_training_case()};
  for (const Architecture& tiny : tiny_architectures()) {
    for (const bool trained : {false, true}) cases.push_back(backbone_case(tiny, trained));
  }
  return cases;
}

}  // namespace mvtta
