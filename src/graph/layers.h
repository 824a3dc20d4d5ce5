// The layers that networks are made of. Each function appends one forward op to a graph, and works
// out the shape of its result. A ' marks a transpose, and n is the size of the batch.
#pragma once

#include "core/error.h"
#include "graph/graph.h"

namespace mvtta::layer {

// For an op whose result has the shape of its first input.
inline Value same_shape(Graph& graph, Op op, const std::vector<Value>& inputs) {
  return graph.add(std::move(op), inputs, graph[inputs.front()].shape);
}

// The shape after a window has slid over images [n, h, w, c].
inline Shape windowed_shape(const Shape& image, Window window, Index channels) {
  return {image[0], window.output_size(image[1]), window.output_size(image[2]), channels};
}

inline void check_weight(const Node& x, const Node& weight) {
  if (weight.shape[1] == x.channels()) return;
  fail("the weight ", to_string(weight.shape), " does not fit its input ", to_string(x.shape));
}

// y [..., out] = x [..., in] weight' + bias, for weight [out, in]. The bias may be kAbsent.
inline Value linear(Graph& graph, Value x, Value weight, Value bias) {
  check_weight(graph[x], graph[weight]);
  Shape shape = graph[x].shape;
  shape.back() = graph[weight].shape[0];
  return graph.add(op::Linear{}, {x, weight, bias, kAbsent, kAbsent}, shape);
}

// A linear layer on every window of x [n, h, w, in], for weight [out, in, size, size].
inline Value conv(Graph& graph, Value x, Value weight, Value bias, Index stride, Index padding) {
  check_weight(graph[x], graph[weight]);
  const Window window{graph[weight].shape[2], stride, padding};
  return graph.add(op::Conv{{}, window}, {x, weight, bias, kAbsent, kAbsent},
                   windowed_shape(graph[x].shape, window, graph[weight].shape[0]));
}

// y = max(x, 0)
inline Value relu(Graph& graph, Value x) {
  return same_shape(graph, op::Activate{Activation::kRelu}, {x, kAbsent});
}

// y = x Phi(x), where Phi is the standard normal distribution function.
inline Value gelu(Graph& graph, Value x) {
  return same_shape(graph, op::Activate{Activation::kGelu}, {x, kAbsent});
}

inline Value add(Graph& graph, Value a, Value b) { return same_shape(graph, op::Add{}, {a, b}); }

// y = x * scale + shift, with one scale and one shift for each channel. The shift may be kAbsent.
inline Value scale_shift(Graph& graph, Value x, Value scale, Value shift) {
  return same_shape(graph, op::ScaleShift{}, {x, scale, shift});
}

// Zeroes a share `rate` of x, and divides the rest by 1 - rate so that the mean stays as it was.
inline Value dropout(Graph& graph, Value x, Value step, float rate, std::uint64_t seed) {
  return same_shape(graph, op::Dropout{rate, seed}, {x, step});
}

inline Value max_pool(Graph& graph, Value x, Window window) {
  return graph.add(op::MaxPool{window}, {x},
                   windowed_shape(graph[x].shape, window, graph[x].channels()));
}

// The mean over all pixels or tokens: [n, h, w, c] or [n, tokens, c] to [n, c].
inline Value average_pool(Graph& graph, Value x) {
  return graph.add(op::AveragePool{}, {x}, {graph[x].shape[0], graph[x].channels()});
}

// y = (x - mean) / sqrt(variance + epsilon) * scale + shift, over the channels of each token.
inline Value layer_norm(Graph& graph, Value x, Value scale, Value shift, float epsilon) {
  return same_shape(graph, op::LayerNorm{epsilon}, {x, scale, shift});
}

// softmax(q k' / sqrt(c / heads)) v for each head: qkv [n, tokens, 3 c] to [n, tokens, c], or to
// [n, c] if only the first token's result is wanted.
inline Value attention(Graph& graph, Value qkv, Index heads, bool first_token_only = false) {
  Shape shape = graph[qkv].shape;
  shape.back() /= 3;
  if (first_token_only) shape.erase(shape.begin() + 1);
  return graph.add(op::Attention{heads}, {qkv}, shape);
}

// [n, tokens, c] to [n, c].
inline Value first_token(Graph& graph, Value x) {
  return graph.add(op::TakeTokens{0}, {x}, {graph[x].shape[0], graph[x].channels()});
}

// Zeros [n, tokens, c], with the tokens of x in the places from `first` on.
inline Value pad_tokens(Graph& graph, Value x, Index first, Index tokens) {
  return graph.add(op::PadTokens{first}, {x}, {graph[x].shape[0], tokens, graph[x].channels()});
}

// [n, a], [n, b], ... to [n, a + b + ...]. Each number is seen as a token of one channel. So each
// part can be padded with zeros to its place in the row, and the parts are then added.
inline Value concatenate(Graph& graph, const std::vector<Value>& parts) {
  if (parts.size() == 1) return parts[0];
  const Index n = graph[parts[0]].shape[0];
  Index total = 0;
  for (const Value part : parts) total += graph[part].channels();
  Value row = kAbsent;
  Index first = 0;
  for (const Value part : parts) {
    const Index width = graph[part].channels();
    const Value tokens = graph.add(op::Transpose{1, width}, {part}, {n, width, 1});
    const Value padded = pad_tokens(graph, tokens, first, total);
    row = row == kAbsent ? padded : add(graph, row, padded);
    first += width;
  }
  return graph.add(op::Transpose{total, 1}, {row}, {n, total});
}

// loss [n] = -sum over the classes of targets * ln softmax(logits / temperature).
inline Value cross_entropy(Graph& graph, Value logits, Value targets, float temperature = 1) {
  return graph.add(op::CrossEntropy{temperature}, {logits, targets}, {graph[logits].shape[0]});
}

// [n, h, w, c] to [n, c * h * w]. The channels go first, as PyTorch's weights expect.
inline Value flatten(Graph& graph, Value x) {
  const Shape shape = graph[x].shape;
  const Index pixels = shape[1] * shape[2];
  return graph.add(op::Transpose{pixels, shape[3]}, {x}, {shape[0], pixels * shape[3]});
}

}  // namespace mvtta::layer
