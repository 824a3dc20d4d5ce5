#include "models/vit.h"

#include <cmath>

namespace mvtta {
namespace {

// The class token, then a token for each patch, each plus its position's embedding.
Value embed(Builder& builder, Value image, const VitSizes& sizes) {
  Graph& graph = builder.graph;
  const Index width = sizes.width;
  const Value patches =
      builder.conv("conv_proj", image, width, {sizes.patch, sizes.patch, 0}, true);
  const Index tokens = 1 + graph[patches].shape[1] * graph[patches].shape[2];
  const Value token = builder.parameter("class_token", {1, 1, width});
  const Value positions = builder.parameter("encoder.pos_embedding", {1, tokens, width});
  const Value learned = layer::add(graph, layer::pad_tokens(graph, token, 0, tokens), positions);
  const Value sum = layer::add(graph, layer::pad_tokens(graph, patches, 1, tokens), learned);
  return graph.named(sum, "encoder.dropout");  // [n, 197, 768] in ViT-B/16
}

// One product gives every token its query, key and value, qkv [n, tokens, 3 * width]. Attention
// mixes the values, and a second product projects the result.
Value self_attention(Builder& builder, const std::string& name, Value x, const VitSizes& sizes,
                     bool class_token_only) {
  Graph& graph = builder.graph;
  const Value weight = builder.parameter(name + ".in_proj_weight", {3 * sizes.width, sizes.width});
  const Value bias =
      sizes.qkv_bias ? builder.parameter(name + ".in_proj_bias", {3 * sizes.width}) : kAbsent;
  const Value qkv = layer::linear(graph, x, weight, bias);
  const Value mixed = layer::attention(graph, qkv, sizes.heads, class_token_only);
  return graph.named(builder.linear(name + ".out_proj", mixed, sizes.width), name);
}

// A transformer block, with the normalisation before each half. Without LayerScale, gamma is 1.
//   x = x + gamma_1 * attention(layer_norm(x))
//   x = x + gamma_2 * linear(gelu(linear(layer_norm(x))))
Value block(Builder& builder, const std::string& name, Value x, const VitSizes& sizes,
            float epsilon, bool class_token_only) {
  Graph& graph = builder.graph;
  Value y = builder.layer_norm(name + ".ln_1", x, epsilon);
  y = self_attention(builder, name + ".self_attention", y, sizes, class_token_only);
  if (sizes.layer_scale) y = builder.layer_scale(name + ".ls_1", y);
  x = layer::add(graph, y, class_token_only ? layer::first_token(graph, x) : x);

  y = builder.layer_norm(name + ".ln_2", x, epsilon);
  y = builder.linear(name + ".mlp.0", y, sizes.hidden);
  y = graph.named(layer::gelu(graph, y), name + ".mlp.1");
  y = builder.linear(name + ".mlp.3", y, sizes.width);
  if (sizes.layer_scale) y = builder.layer_scale(name + ".ls_2", y);
  return graph.named(layer::add(graph, y, x), name);
}

// The results that stand at the end of each quarter of the blocks, the last first: of 12 blocks,
// those of the 12th, 9th, 6th and 3rd.
std::vector<Value> after_each_quarter(const std::vector<Value>& results) {
  std::vector<Value> chosen;
  for (Index quarters = 4; quarters > 0; --quarters) {
    const Value result = results[(std::ssize(results) * quarters - 1) / 4];
    if (chosen.empty() || chosen.back() != result) chosen.push_back(result);
  }
  return chosen;
}

// Tokens [n, 1 + side * side, c] to the patches' tokens in their places, [n, side, side, c].
Value grid_of_patches(Graph& graph, Value tokens) {
  const Shape shape = graph[tokens].shape;
  const Index side = std::lround(std::sqrt(shape[1] - 1));
  return graph.add(op::TakeTokens{1}, {tokens}, {shape[0], side, side, shape[2]});
}

// A grid [n, side, side, c] without a quarter of its side, rounded down, at each edge. TakeTokens
// cuts along the first axis only, so the rows are moved out of the way while the columns are cut.
Value middle_of(Graph& graph, Value grid) {
  const Index n = graph[grid].shape[0];
  const Index side = graph[grid].shape[1];
  const Index c = graph[grid].channels();
  const Index margin = side / 4;
  const Index kept = side - 2 * margin;
  Value x = graph.add(op::TakeTokens{margin * side}, {grid}, {n, kept, side, c});
  x = graph.add(op::Transpose{kept, side * c}, {x}, {n, side, c * kept});
  x = graph.add(op::TakeTokens{margin}, {x}, {n, kept, c * kept});
  return graph.add(op::Transpose{kept * c, kept}, {x}, {n, kept, kept, c});
}

// Each channel's greatest value, from a grid [n, side, side, c] to [n, c]. It keeps a small detail
// that the mean would drown.
Value greatest(Graph& graph, Value grid) {
  // The gradient keeps each winner's place in a byte, so a window has at most 16 x 16 places.
  while (graph[grid].shape[1] > 16)
    grid = layer::max_pool(graph, grid, {2, 2, graph[grid].shape[1] % 2});
  return layer::first_token(graph, layer::max_pool(graph, grid, {graph[grid].shape[1]}));
}

}  // namespace

std::vector<Value> append_vit(Builder& builder, Value image, const VitSizes& sizes,
                              const Weights& weights) {
  Graph& graph = builder.graph;
  const float epsilon = weights.layer_norm_epsilon;
  const bool reads_patches = weights.several_depths || weights.plain_parts > 1;
  Value x = embed(builder, image, sizes);
  std::vector<Value> results;
  for (Index i = 0; i < sizes.blocks; ++i) {
    // If the features are the class token alone, the last block need not update the other tokens.
    const bool class_token_only = i == sizes.blocks - 1 && !reads_patches && !builder.whole_layers;
    x = block(builder, concat(kVitBlock, i), x, sizes, epsilon, class_token_only);
    results.push_back(x);
  }
  const Value last = builder.layer_norm("encoder.ln", x, epsilon);
  if (!reads_patches) return {layer::first_token(graph, last)};

  // Earlier blocks go through the same last LayerNorm, as in DINOv2's get_intermediate_layers.
  const Value scale = graph[last].inputs[1];
  const Value shift = graph[last].inputs[2];
  std::vector<Value> parts;
  for (const Value result : after_each_quarter(results)) {
    const Value tokens =
        result == x ? last : layer::layer_norm(graph, result, scale, shift, epsilon);
    parts.push_back(layer::first_token(graph, tokens));
    // The subject is usually in the middle of a picture, and its background at the edges.
    const Value whole = grid_of_patches(graph, tokens);
    for (const Value patches : {whole, middle_of(graph, whole)}) {
      parts.push_back(layer::average_pool(graph, patches));
      parts.push_back(greatest(graph, patches));
    }
  }
  return parts;
}

}  // namespace mvtta
