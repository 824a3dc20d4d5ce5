// A backbone's tensors and settings, and what follows from its definition.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "models/architecture.h"
#include "models/backbones.h"

namespace mvtta {

// A backbone's checkpoint, with all that must travel with it.
struct Weights {
  Architecture architecture;
  Index classes = 1000;  // the outputs of the checkpoint's own classifier, or 0 if it has none
  // The plain features are the first so many parts of a row: those which that classifier reads.
  Index plain_parts = 1;
  Tensors tensors;  // under torchvision's names, in its shapes
  // The network sees (pixel / 255 - mean) / deviation, for red, green and blue. These are
  // ImageNet's.
  std::array<float, 3> mean = {0.485F, 0.456F, 0.406F};
  std::array<float, 3> deviation = {0.229F, 0.224F, 0.225F};
  float layer_norm_epsilon = 1e-6F;
  std::string hash;                // changes whenever anything above does
  std::vector<std::string> files;  // what it was read from, which no output may replace

  // Of its classifier's outputs, if it names them. These two are not in `hash`.
  std::vector<std::string> class_names;
  bool may_have_other_names = false;  // in a config.json that was not, or could not be, applied

  // Whether features from earlier in the network follow the plain ones in each row. They are less
  // bound to the pictures that it was trained on. This is the user's choice, and not in `hash`.
  bool several_depths = false;

  const Family& family() const { return *architecture.family; }
  const std::string& backbone() const { return architecture.name; }
  Index image_size() const { return architecture.tiny ? 64 : 224; }
};

// Takes normalised images [n, size, size, 3] to features [n, feature_count].
Value append_backbone(Builder& builder, Value image, const Weights& weights);

// The widths of the parts that make up a row of features, in order, and their sum.
std::vector<Index> feature_parts(const Weights& weights);
Index feature_count(const Weights& weights);

// Visits every tensor that the backbone reads, any classifier included, in the order of use.
// They are taken from the model's definition, and `weights.tensors` is ignored.
using TensorVisitor = std::function<void(const std::string& name, const Shape& shape)>;
void for_each_tensor(const Weights& weights, const TensorVisitor& visit);

// The same, as a list.
using TensorTable = std::vector<std::pair<std::string, Shape>>;
TensorTable tensor_table(const Weights& weights);

// Enough of a tensor to build a graph with, which reads BatchNorm's vectors and only the shape of
// anything larger.
Tensor stand_in(const Shape& shape);

// Whether a tensor is in the part that `--finetune last-stage` trains.
bool in_last_stage(const Weights& weights, const std::string& tensor_name);

// The member of a family that has this name.
const Architecture& find_architecture(std::string_view name, bool tiny = false);

// One for each backbone, and for each design that no backbone has.
std::vector<Architecture> tiny_architectures();

// Random weights that keep activations near 1, as trained ones do. A tiny backbone has 10 classes.
Weights seeded_weights(const Architecture& architecture, std::uint64_t seed);
Weights seeded_weights(Backbone backbone, bool tiny, std::uint64_t seed);

}  // namespace mvtta
