#include "models/builder.h"

#include <cmath>

#include "core/error.h"

namespace mvtta {

Builder::Builder(Graph& target, const Tensors& tensors) : graph(target) {
  lookup_ = [tensors](const std::string& name, const Shape& shape) {
    if (!tensors.contains(name)) fail("the tensor ", name, " is missing");
    const Tensor& tensor = tensors.at(name);
    if (tensor.shape() == shape) return tensor;
    fail("the tensor ", name, " is ", to_string(tensor.shape()), ", not ", to_string(shape));
  };
}

Value Builder::parameter(const std::string& name, const Shape& shape) {
  const Tensor tensor = lookup_(name, shape);
  return trainable(name) ? graph.variable(tensor, name) : graph.constant(tensor, name);
}

Value Builder::linear(const std::string& name, Value x, Index outputs) {
  const Value weight = parameter(name + ".weight", {outputs, graph[x].channels()});
  const Value bias = parameter(name + ".bias", {outputs});
  return graph.named(layer::linear(graph, x, weight, bias), name);
}

Value Builder::conv(const std::string& name, Value x, Index outputs, Window window, bool has_bias) {
  const Value weight =
      parameter(name + ".weight", {outputs, graph[x].channels(), window.size, window.size});
  const Value bias = has_bias ? parameter(name + ".bias", {outputs}) : kAbsent;
  return graph.named(layer::conv(graph, x, weight, bias, window.stride, window.padding), name);
}

// With its statistics frozen, BatchNorm is y = (x - mean) / sqrt(variance + 1e-5) * weight + bias
// for each channel. That is y = x * scale + shift, with
//   scale = weight / sqrt(variance + 1e-5),  shift = bias - mean * scale.
Value Builder::batch_norm(const std::string& name, Value x) {
  const Shape shape = {graph[x].channels()};
  const Tensor weight = lookup_(name + ".weight", shape);
  const Tensor bias = lookup_(name + ".bias", shape);
  const Tensor mean = lookup_(name + ".running_mean", shape);
  const Tensor variance = lookup_(name + ".running_var", shape);
  std::vector<float> scales;
  std::vector<float> shifts;
  for (Index c = 0; c < shape[0]; ++c) {
    const double scale = weight[c] / std::sqrt(variance[c] + 1e-5);
    scales.push_back(static_cast<float>(scale));
    shifts.push_back(static_cast<float>(bias[c] - mean[c] * scale));
  }
  const Value scale = graph.constant({shape, scales});
  const Value shift = graph.constant({shape, shifts});
  return graph.named(layer::scale_shift(graph, x, scale, shift), name);
}

Value Builder::layer_norm(const std::string& name, Value x, float epsilon) {
  const Value scale = parameter(name + ".weight", {graph[x].channels()});
  const Value shift = parameter(name + ".bias", {graph[x].channels()});
  return graph.named(layer::layer_norm(graph, x, scale, shift, epsilon), name);
}

// y = x * gamma for each channel (Touvron et al., 2021).
Value Builder::layer_scale(const std::string& name, Value x) {
  const Value gamma = graph.constant(lookup_(name + ".gamma", {graph[x].channels()}));
  return graph.named(layer::scale_shift(graph, x, gamma, kAbsent), name);
}

}  // namespace mvtta
