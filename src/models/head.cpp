#include "models/head.h"

#include <cmath>

#include "core/error.h"
#include "core/random.h"
#include "core/random_bits.h"
#include "models/family.h"

namespace mvtta {
namespace {

std::string layer_name(Index layer) { return concat("head.", layer); }

// [1, ...] to [2, ...], with zeros in the first row.
Tensor after_row_of_zeros(const Tensor& one_row) {
  std::vector<float> values(one_row.size());
  values.insert(values.end(), one_row.values().begin(), one_row.values().end());
  Shape shape = one_row.shape();
  shape[0] = 2;
  return {shape, values};
}

// What dropout multiplies a hidden layer by in this pass: 0, or 1 / (1 - rate) where it keeps.
Tensor dropout_mask(const Head& head, Index layer, Index pass, std::uint64_t seed) {
  const Index width = head.width(layer);
  std::vector<float> factors(width, 0);
  for (Index unit = 0; unit < width; ++unit) {
    if (dropout_keeps(random_bits(seed, layer), 0, pass * width + unit, head.dropout))
      factors[unit] = 1 / (1 - head.dropout);
  }
  return {{width}, factors};
}

}  // namespace

Index Head::width(Index layer) const { return tensors.at(layer_name(layer) + ".bias").size(); }

Index Head::inputs() const { return tensors.at("head.0.weight").shape().at(1); }

Head initial_head(const std::vector<Index>& widths, float dropout, std::uint64_t seed) {
  Head head{{}, dropout};
  Random random(derive_seed(seed, "head"));
  for (Index i = 0; i + 1 < std::ssize(widths); ++i) {
    const double bound = 1 / std::sqrt(static_cast<double>(widths[i]));
    head.tensors[layer_name(i) + ".weight"] =
        random.tensor({widths[i + 1], widths[i]}, -bound, bound);
    head.tensors[layer_name(i) + ".bias"] = random.tensor({widths[i + 1]}, -bound, bound);
  }
  return head;
}

Head paper_head(Index features, Index classes, std::uint64_t seed) {
  return initial_head({features, 512, 128, 32, classes}, 0.2F, seed);
}

Head checkpoint_head(const Weights& weights) {
  const std::string& name = weights.family().classifier;
  Head head;
  for (const char* part : {".weight", ".bias"}) {
    const Tensor& tensor = weights.tensors.at(name + part);
    head.tensors[layer_name(0) + part] = weights.classes == 1 ? after_row_of_zeros(tensor) : tensor;
  }
  return head;
}

HeadValues append_head(Graph& graph, Value features, const Head& head, bool trainable, Value step,
                       std::uint64_t seed) {
  Builder builder(graph, head.tensors);
  builder.trainable = [=](const std::string&) { return trainable; };
  const Index last = head.layer_count() - 1;
  Value x = features;
  // x = dropout(relu(x weight' + bias)) in each hidden layer. The last layer gives the logits as
  // they are.
  for (Index i = 0; i < last; ++i) {
    x = layer::relu(graph, builder.linear(layer_name(i), x, head.width(i)));
    if (step != kAbsent) x = layer::dropout(graph, x, step, head.dropout, random_bits(seed, i));
  }
  return {x, builder.linear(layer_name(last), x, head.classes())};
}

std::vector<Value> append_dropout_passes(Graph& graph, Value features, const Head& head,
                                         Index passes, std::uint64_t seed) {
  Builder builder(graph, head.tensors);
  // The first layer is the largest, and comes before any dropout, so all passes share it.
  std::vector<Value> each(passes, builder.linear(layer_name(0), features, head.width(0)));
  for (Index i = 1; i < head.layer_count(); ++i) {
    for (Index pass = 0; pass < passes; ++pass) {
      const Value mask = graph.constant(dropout_mask(head, i - 1, pass, seed));
      const Value kept = layer::scale_shift(graph, layer::relu(graph, each[pass]), mask, kAbsent);
      each[pass] = builder.linear(layer_name(i), kept, head.width(i));
    }
  }
  return each;
}

}  // namespace mvtta
