#include "devices/op_cases.h"

#include <cmath>

#include "core/error.h"
#include "core/random.h"
#include "graph/gradient.h"
#include "graph/layers.h"

namespace mvtta {
namespace {

// Builds one case from seeded values.
class Maker {
 public:
  explicit Maker(const std::string& name) : random_(derive_seed(0, name)) { case_.name = name; }

  Graph& graph() { return case_.graph; }

  // An input whose gradient the case checks too.
  Value input(const Shape& shape, double bound = 1) {
    return targets_.emplace_back(fixed(random_.tensor(shape, -bound, bound)));
  }

  // Whole numbers below `limit`, so that many are equal.
  Tensor whole_numbers(const Shape& shape, Index limit) {
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = static_cast<float>(random_.below(limit));
    return {shape, values};
  }

  Value input_with_ties(const Shape& shape) {
    return targets_.emplace_back(fixed(whole_numbers(shape, 3)));
  }

  // An input whose gradient is not checked.
  Value fixed(const Tensor& values, Element element = Element::kFloat) {
    const std::string name = concat("x", case_.inputs.size());
    case_.inputs[name] = values;
    return graph().input(name, values.shape(), element);
  }

  Value constant(const Shape& shape, double bound = 1) {
    return graph().constant(random_.tensor(shape, -bound, bound));
  }

  // Uniform within sqrt(3 / inputs), which gives a variance of 1 / inputs and so keeps results near
  // 1. Both kinds need a case, since back ends pack a constant weight once and a changing one on
  // each run.
  Value weight(const Shape& shape, bool is_constant) {
    const double bound = std::sqrt(3.0 * shape[0] / element_count(shape));
    return is_constant ? constant(shape, bound) : input(shape, bound);
  }

  // The outputs are "y" and, for each input NAME, the gradient "dNAME" of sum(y * "dy").
  OpCase finish(Value y) {
    graph().outputs["y"] = y;
    if (targets_.empty()) return case_;
    case_.inputs["dy"] = random_.tensor(graph()[y].shape, -1, 1);
    const Value dy = graph().input("dy", graph()[y].shape);
    const std::vector<Value> gradients = append_gradient(graph(), y, dy, targets_);
    for (Index i = 0; i < std::ssize(targets_); ++i) {
      graph().outputs["d" + graph()[targets_[i]].name] = gradients[i];
    }
    return case_;
  }

 private:
  OpCase case_;
  Random random_;
  std::vector<Value> targets_;
};

// BatchNorm, a residual and ReLU, all of which fuse into the convolution, forward and backward.
OpCase residual_conv_case(const Shape& image, Index size) {
  Maker make(concat("relu, conv of size ", size, ", batch norm and residual ", to_string(image)));
  Graph& graph = make.graph();
  const Index channels = image[3];
  const Value x = layer::relu(graph, make.input(image));
  Value y = layer::conv(graph, x, make.weight({channels, channels, size, size}, true), kAbsent, 1,
                        size / 2);
  const Value scale = make.constant({channels});
  y = layer::add(graph, layer::scale_shift(graph, y, scale, make.constant({channels})), x);
  graph.outputs["relu"] =
      layer::relu(graph, layer::conv(graph, y, make.weight({channels, channels, size, size}, true),
                                     kAbsent, 1, size / 2));
  return make.finish(y);
}

// A transformer's MLP, in which GELU and the residual fuse into the products.
OpCase mlp_case(const Shape& shape) {
  Maker make("gelu, linear and residual " + to_string(shape));
  Graph& graph = make.graph();
  const Value weight = make.weight({shape.back(), shape.back()}, true);
  const Value x = make.input(shape, 6);
  graph.outputs["gelu"] = layer::gelu(graph, layer::linear(graph, x, weight, kAbsent));
  const Value y = layer::linear(graph, layer::gelu(graph, x), weight, kAbsent);
  return make.finish(layer::add(graph, y, x));
}

// Ties check that the first maximum wins, and values below zero that the padding never does.
OpCase max_pool_case(const Shape& image, Window window) {
  Maker make(concat("max pool with ties ", to_string(image), ", size ", window.size));
  const Value below_zero = make.graph().constant(Tensor::filled({1}, -1));
  const Value x = layer::add(make.graph(), make.input_with_ties(image), below_zero);
  return make.finish(layer::max_pool(make.graph(), x, window));
}

OpCase layer_norm_case(const Shape& shape) {
  Maker make("layer norm " + to_string(shape));
  const Value x = make.input(shape);
  const Value scale = make.input({shape.back()});
  return make.finish(layer::layer_norm(make.graph(), x, scale, make.input({shape.back()}), 1e-3F));
}

OpCase attention_case(const Shape& qkv, Index heads, bool first_only) {
  Maker make(concat("attention ", to_string(qkv), first_only ? ", first token" : ""));
  return make.finish(layer::attention(make.graph(), make.input(qkv, 2), heads, first_only));
}

// How a ViT makes room for its class token, adds the positions, and takes that token out again.
OpCase tokens_case() {
  Maker make("pad, add and take tokens");
  Graph& graph = make.graph();
  const Value padded = layer::pad_tokens(graph, make.input({3, 2, 3, 19}), 1, 7);
  const Value sum = layer::add(graph, padded, make.input({1, 7, 19}));
  return make.finish(
      layer::add(graph, sum, layer::pad_tokens(graph, layer::first_token(graph, sum), 2, 7)));
}

OpCase unary_case(const std::string& name, Value (*append)(Graph&, Value)) {
  Maker make(name);
  return make.finish(append(make.graph(), make.input({2, 3, 5, 21}, 4)));
}

OpCase dropout_case() {
  Maker make("scale, shift and dropout");
  const Value scale = make.constant({37});
  const Value shift = make.constant({37});
  const Value x = layer::scale_shift(make.graph(), make.input({5, 37}), scale, shift);
  return make.finish(layer::dropout(make.graph(), x, make.fixed(Tensor::filled({1}, 3)), 0.2F, 9));
}

OpCase loss_case(Index classes, float temperature) {
  Maker make(concat("cross-entropy of ", classes, " classes at temperature ", temperature));
  const Value logits = make.input({5, classes}, 8);
  const Value tied = make.fixed(make.whole_numbers({5, classes}, 3));
  make.graph().outputs["top"] = make.graph().add(op::OneHotOfMax{}, {tied}, {5, classes});
  return make.finish(layer::cross_entropy(make.graph(), logits, tied, temperature));
}

// The signs are -1, 0 and 1, since a gradient of exactly 0 must step upwards.
OpCase pixels_case() {
  Maker make("normalise pixels and take ODIN's step");
  const Shape shape = {2, 5, 7, 3};
  const Value pixels = make.fixed(make.whole_numbers(shape, 256), Element::kByte);
  const Value image = make.graph().add(op::NormalizePixels{{0.4F, 0.5F, 0.6F}, {0.2F, 0.3F, 0.4F}},
                                       {pixels}, shape);
  const Value signs = layer::add(make.graph(), make.fixed(make.whole_numbers(shape, 3)),
                                 make.graph().constant(Tensor::filled({1}, -1)));
  return make.finish(make.graph().add(op::OdinStep{{0.5F, 1, 2}}, {image, signs}, shape));
}

OpCase adam_case() {
  OpCase adam{.name = "three steps of Adam", .runs = 3};
  Random random(1);
  Graph& graph = adam.graph;
  const Value logits = graph.variable(random.tensor({3, 23}, -1, 1), "logits");
  const Value loss =
      layer::cross_entropy(graph, logits, graph.constant(random.tensor({3, 23}, 0, 1)));
  append_training_step(graph, loss, graph.input("step", {1}), {.rate = 0.1F});
  return adam;
}

}  // namespace

OpCase conv_case(const Shape& image, Index outputs, Window window, bool is_constant) {
  Maker make(concat("conv ", to_string(image), " to ", outputs, ", size ", window.size, " stride ",
                    window.stride, is_constant ? "" : ", trained"));
  const Value x = make.input(image);
  const Value weight = make.weight({outputs, image[3], window.size, window.size}, is_constant);
  const Value bias = make.weight({outputs}, is_constant);
  return make.finish(layer::conv(make.graph(), x, weight, bias, window.stride, window.padding));
}

OpCase linear_case(const Shape& shape, Index outputs, bool is_constant) {
  Maker make(concat("linear ", to_string(shape), " to ", outputs, is_constant ? "" : ", trained"));
  const Value x = make.input(shape);
  const Value weight = make.weight({outputs, shape.back()}, is_constant);
  const Value bias = make.weight({outputs}, is_constant);
  return make.finish(layer::linear(make.graph(), x, weight, bias));
}

std::vector<OpCase> essential_cases() {
  return {
      conv_case({2, 5, 6, 7}, 9, {3, 1, 1}, false),
      conv_case({1, 13, 10, 3}, 17, {7, 2, 3}, true),
      linear_case({5, 41}, 3, false),
      residual_conv_case({2, 10, 9, 16}, 3),
      residual_conv_case({2, 3, 2, 128}, 1),
      mlp_case({2, 8, 16}),
      max_pool_case({1, 5, 6, 16}, {3, 2, 1}),
      layer_norm_case({1, 5, 264}),
      attention_case({2, 67, 384}, 2, false),
      tokens_case(),
      unary_case("average pool", layer::average_pool),
      unary_case("flatten", layer::flatten),
      dropout_case(),
      loss_case(3, 1),
      pixels_case(),
      adam_case(),
  };
}

std::vector<OpCase> op_cases() {
  std::vector<OpCase> cases = {
      conv_case({2, 7, 5, 19}, 70, {1, 1, 0}, true),
      conv_case({2, 7, 6, 16}, 9, {1, 2, 0}, true),
      conv_case({1, 5, 4, 33}, 35, {3, 1, 1}, true),
      conv_case({1, 9, 14, 16}, 80, {3, 1, 1}, true),
      conv_case({2, 6, 9, 3}, 18, {3, 1, 1}, true),
      conv_case({2, 7, 8, 16}, 16, {3, 2, 1}, true),
      conv_case({2, 8, 12, 3}, 10, {4, 4, 0}, true),
      conv_case({2, 7, 6, 5}, 18, {3, 2, 1}, false),
      conv_case({3, 4, 4, 8}, 8, {1, 2, 0}, false),
      conv_case({2, 5, 7, 8}, 24, {3, 1, 1}, false),
      linear_case({1, 300}, 7, true),
      linear_case({7, 37}, 83, true),
      linear_case({2, 13, 67}, 69, true),
      linear_case({1, 8, 1601}, 5, true),
      linear_case({2, 9, 18}, 21, false),
      residual_conv_case({2, 5, 3, 21}, 1),
      mlp_case({2, 7, 35}),
      mlp_case({3, 35}),
      max_pool_case({2, 7, 8, 19}, {3, 2, 1}),
      max_pool_case({1, 6, 5, 3}, {2, 2, 0}),
      unary_case("relu and max pool",
                 [](Graph& graph, Value x) {
                   return layer::max_pool(graph, layer::relu(graph, x), {2, 1, 1});
                 }),
      layer_norm_case({2, 5, 37}),
      layer_norm_case({3, 300}),
      attention_case({2, 19, 30}, 2, false),
      attention_case({1, 70, 48}, 1, false),
      attention_case({2, 11, 54}, 3, true),
      attention_case({2, 45, 192}, 1, true),
      attention_case({1, 148, 192}, 1, false),
      unary_case("relu", layer::relu),
      unary_case("gelu", layer::gelu),
      loss_case(300, 4),
  };
  for (OpCase& essential : essential_cases()) cases.push_back(std::move(essential));
  return cases;
}

Tensors run_case(Backend& backend, const OpCase& op_case, const Passes& passes) {
  Session session(backend, op_case.graph, passes);
  Tensors inputs = op_case.inputs;
  Tensors results;
  for (Index run = 1; run <= op_case.runs; ++run) {
    if (op_case.runs > 1) inputs["step"] = Tensor::filled({1}, static_cast<float>(run));
    results = session.evaluate(inputs);
  }
  results.merge(session.variables());
  return results;
}

}  // namespace mvtta
