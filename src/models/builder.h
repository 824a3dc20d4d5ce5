// Lets a network be written as it is in PyTorch, module by module, with its tensors found by name.
#pragma once

#include <functional>

#include "graph/layers.h"

namespace mvtta {

// Appends PyTorch's modules to a graph. Each looks up its own tensors ("NAME.weight", ...),
// and gives its result the module's name.
class Builder {
 public:
  using Lookup = std::function<Tensor(const std::string& name, const Shape& shape)>;

  // A tensor that is missing or misshapen is reported by name.
  Builder(Graph& target, const Tensors& tensors);
  Builder(Graph& target, Lookup lookup) : graph(target), lookup_(std::move(lookup)) {}

  // A tensor that belongs to no layer below, such as a ViT's class token.
  Value parameter(const std::string& name, const Shape& shape);

  Value linear(const std::string& name, Value x, Index outputs);
  Value conv(const std::string& name, Value x, Index outputs, Window window, bool has_bias);
  Value batch_norm(const std::string& name, Value x);
  Value layer_norm(const std::string& name, Value x, float epsilon);
  Value layer_scale(const std::string& name, Value x);

  Graph& graph;

  // Which parameters become Variables; the others are Constants. BatchNorm and LayerScale are
  // always frozen.
  std::function<bool(const std::string& name)> trainable = [](const std::string&) { return false; };

  // Computes each module's whole output, even the part that no later layer reads.
  bool whole_layers = false;

 private:
  Lookup lookup_;
};

}  // namespace mvtta
