#include "features/graphs.h"

#include "graph/gradient.h"

namespace mvtta {

Value append_image(Graph& graph, const Weights& weights, Index batch, Start start) {
  const Shape shape = {batch, weights.image_size(), weights.image_size(), 3};
  if (start == Start::kImage) return graph.input("image", shape);
  const Value pixels = graph.input("pixels", shape, Element::kByte);
  return graph.add(op::NormalizePixels{weights.mean, weights.deviation}, {pixels}, shape);
}

Graph feature_graph(const Weights& weights, Index batch, Start start) {
  Graph graph;
  Builder builder(graph, weights.tensors);
  const Value image = append_image(graph, weights, batch, start);
  graph.outputs["features"] = append_backbone(builder, image, weights);
  return graph;
}

Graph inspection_graph(const Weights& weights, Index batch, Start start, bool layers) {
  Graph graph;
  Builder builder(graph, weights.tensors);
  builder.whole_layers = layers;
  const Value image = append_image(graph, weights, batch, start);
  const Value features = append_backbone(builder, image, weights);
  graph.outputs = {{"input", image}, {"features", features}};
  if (weights.classes > 0) {
    graph.outputs["logits"] =
        builder.linear(weights.family().classifier, features, weights.classes);
  }
  for (Value value = 0; layers && value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (!node.is_source() && !node.name.empty()) graph.outputs[node.name] = value;
  }
  return graph;
}

// ODIN (Liang et al., 2018) nudges the image x towards the class that the network already favours:
// x' = x + epsilon * sign(d/dx ln softmax(logits(x) / T)[predicted]). That raises the confidence
// more on familiar images than on strange ones.
Graph odin_graph(const Weights& weights, const Head& head, Index batch, Start start,
                 const OdinSettings& settings, float gradient_scale) {
  Graph graph;
  Builder builder(graph, weights.tensors);
  const auto classify = [&](Value image) {
    return append_head(graph, append_backbone(builder, image, weights), head).logits;
  };
  const Value image = append_image(graph, weights, batch, start);
  const Value logits = classify(image);

  // The cross-entropy against the predicted class is -ln softmax(logits / T)[predicted].
  const Value predicted = graph.add(op::OneHotOfMax{}, {logits}, graph[logits].shape);
  const Value loss = layer::cross_entropy(graph, logits, predicted, settings.temperature);
  // The minus turns the loss back into that logarithm. At T = 1000 the gradient is tiny, so it is
  // scaled up to stay within the range of 16 bits, which leaves its sign as it is.
  const Value seed = graph.constant(Tensor::filled({batch}, -gradient_scale));
  const Value gradient = append_gradient(graph, loss, seed, {image}).front();

  // Epsilon is a step on pixels from 0 to 1, but the image has been divided by its deviation.
  op::OdinStep nudge{};
  for (Index c = 0; c < 3; ++c) nudge.step[c] = settings.epsilon / weights.deviation[c];
  const Value nudged = graph.add(nudge, {image, gradient}, graph[image].shape);
  graph.outputs = {{"gradient", gradient}, {"logits", classify(nudged)}};
  return graph;
}

}  // namespace mvtta
