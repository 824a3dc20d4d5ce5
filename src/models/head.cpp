#include "models/head.h"

#include <cmath>

#include "core/error.h"
#include "core/random.h"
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

}  // namespace mvtta
