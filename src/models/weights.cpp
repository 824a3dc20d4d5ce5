#include "models/weights.h"

#include <cmath>

#include "core/error.h"
#include "core/random.h"
#include "models/family.h"

namespace mvtta {
namespace {

// Each tensor is drawn from a seed of its own name, so its values do not depend on the others.
Tensor seeded_tensor(const std::string& name, const Shape& shape, double gain, std::uint64_t seed) {
  Random random(derive_seed(seed, name));
  const bool is_weight = name.ends_with("weight");
  if (is_weight && shape.size() > 1) {
    // Uniform in ±b has variance b²/3, and each output sums `inputs` products.
    const Index inputs = element_count(shape) / shape[0];
    const double bound = std::sqrt(3 * gain / static_cast<double>(inputs));
    return random.tensor(shape, -bound, bound);
  }
  if (is_weight || name.ends_with("running_var")) return random.tensor(shape, 0.5, 1.5);
  return random.tensor(shape, -0.25, 0.25);
}

Value one_image(Graph& graph, const Weights& weights) {
  return graph.input("image", {1, weights.image_size(), weights.image_size(), 3});
}

// The parts that are left out have no reader, and so are never computed.
std::vector<Value> append_parts(Builder& builder, Value image, const Weights& weights) {
  std::vector<Value> parts = weights.architecture.append(builder, image, weights);
  if (!weights.several_depths) parts.resize(weights.plain_parts);
  return parts;
}

}  // namespace

Tensor stand_in(const Shape& shape) {
  return shape.size() == 1 ? Tensor::filled(shape, 1) : Tensor::mapped(shape, nullptr, nullptr);
}

Value append_backbone(Builder& builder, Value image, const Weights& weights) {
  return layer::concatenate(builder.graph, append_parts(builder, image, weights));
}

std::vector<Index> feature_parts(const Weights& weights) {
  Graph graph;
  Builder builder(graph, [](const std::string&, const Shape& shape) { return stand_in(shape); });
  std::vector<Index> widths;
  for (const Value part : append_parts(builder, one_image(graph, weights), weights))
    widths.push_back(graph[part].channels());
  return widths;
}

Index feature_count(const Weights& weights) {
  const std::vector<Index> widths = feature_parts(weights);
  return std::reduce(widths.begin(), widths.end());
}

// Builds the network once with stand-ins for its tensors, and sees which ones it asks for. So the
// list can never disagree with the definition.
void for_each_tensor(const Weights& weights, const TensorVisitor& visit) {
  Graph graph;
  Builder builder(graph, [&](const std::string& name, const Shape& shape) {
    visit(name, shape);
    return stand_in(shape);
  });
  std::vector<Value> parts = append_parts(builder, one_image(graph, weights), weights);
  parts.resize(weights.plain_parts);
  if (weights.classes > 0)
    builder.linear(weights.family().classifier, layer::concatenate(graph, parts), weights.classes);
}

TensorTable tensor_table(const Weights& weights) {
  TensorTable table;
  for_each_tensor(weights,
                  [&](const auto& name, const auto& shape) { table.emplace_back(name, shape); });
  return table;
}

bool in_last_stage(const Weights& weights, const std::string& tensor_name) {
  for (const auto& tensor : tensor_table(weights)) {
    if (tensor.first.starts_with(weights.architecture.last_stage)) return true;
    if (tensor.first == tensor_name) break;
  }
  return false;
}

const Architecture& find_architecture(std::string_view name, bool tiny) {
  for (const Family* family : kFamilies) {
    for (const Architecture& member : family->members) {
      if (member.name == name && member.tiny == tiny) return member;
    }
  }
  fail("there is no ", tiny ? "tiny " : "", "network named ", name);
}

std::vector<Architecture> tiny_architectures() {
  std::vector<Architecture> found;
  for (const Family* family : kFamilies)
    std::ranges::copy_if(family->members, std::back_inserter(found), &Architecture::tiny);
  return found;
}

Weights seeded_weights(const Architecture& architecture, std::uint64_t seed) {
  Weights weights{.architecture = architecture, .classes = architecture.tiny ? 10 : 1000};
  weights.hash = concat("seeded-", architecture.name, architecture.tiny ? "-tiny-" : "-", seed);
  for (const auto& [name, shape] : tensor_table(weights)) {
    weights.tensors[name] = seeded_tensor(name, shape, weights.family().seeded_gain, seed);
  }
  return weights;
}

Weights seeded_weights(Backbone backbone, bool tiny, std::uint64_t seed) {
  return seeded_weights(find_architecture(backbone.name, tiny), seed);
}

}  // namespace mvtta
