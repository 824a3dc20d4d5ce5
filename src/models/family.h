// All that mvtta knows of one family of backbones, such as ResNet. Each family's own file fills in
// a Family, and no other code asks which one it has.
#pragma once

#include <optional>

#include "core/lists.h"
#include "models/positions.h"
#include "models/weights.h"

namespace mvtta {

// How one library, such as timm or transformers, names the network's tensors in a checkpoint. Our
// own names are torchvision's, so the empty Convention is torchvision's too.
struct Convention {
  // Pairs of our text and theirs. They are applied to our name in order, each to its first
  // occurrence. "^" stands for the name's start.
  std::vector<std::pair<std::string, std::string>> renames;
  // Modules whose tensors the library keeps apart and we stack into one, such as query, key and
  // value. `renames` leads to the first of them.
  Names stacked;
  // What transformers puts before every name but the classifier's, in a model that has one.
  std::string base_model;
  // Tensors that a file must have for this convention to apply, where another has the same names.
  Names marks;
  // Modules and tensors that have no effect on the features, and are passed over.
  Names spare;

  // The library's usual settings, where they are not those that `Weights` starts with.
  std::optional<float> mean_and_deviation;
  std::optional<float> layer_norm_epsilon;
  bool mean_varies = false;  // whether some of its checkpoints were trained with another mean
  Resampling resampling;     // how it fits a ViT's positions to another size of image
};

// The settings of a config.json, as text. timm's model_args stand among the others.
using Configuration = std::map<std::string, std::string>;

// For each setting, the values that describe a network which we compute. "#" stands for any number.
// Any other value is refused, and so is an argument of timm's that is not listed.
using AcceptedSettings = std::map<std::string, Names>;

// What a checkpoint tells of its network before any value is read. It is asked in our names.
struct Outline {
  // Whether the name of any tensor begins so.
  std::function<bool(const std::string& start)> has;
  // The length of one axis of a tensor. It fails, by the file's name for the tensor, if there is
  // none.
  std::function<Index(const std::string& tensor, Index axis)> size;
  Configuration configuration;

  // The length of a layer's result, which is the first axis of its weight.
  Index outputs(const std::string& module) const { return size(module + ".weight", 0); }
  Index inputs(const std::string& module) const { return size(module + ".weight", 1); }

  // How many of the modules STEM0, STEM1, ... there are, and at least 1.
  Index count(const std::string& stem) const {
    Index found = 1;
    while (has(concat(stem, found, '.'))) ++found;
    return found;
  }
};

// A row in a family's table of sizes. `Sizes` is the family's own small configuration.
template <class Sizes>
struct Member {
  std::string name;
  Sizes sizes;
  bool tiny = false;
};
inline constexpr bool kTiny = true;

// The row that has these sizes, or else a new one with this name.
template <class Sizes>
Member<Sizes> member_with(const Sizes& sizes, const std::vector<Member<Sizes>>& table,
                          const char* other_name) {
  const auto found = std::ranges::find(table, sizes, &Member<Sizes>::sizes);
  return found != table.end() ? *found : Member<Sizes>{other_name, sizes};
}

template <class Sizes>
std::vector<Architecture> architectures(const std::vector<Member<Sizes>>& table,
                                        Architecture (*make)(const Member<Sizes>&)) {
  std::vector<Architecture> made(table.size());
  std::ranges::transform(table, made.begin(), make);
  return made;
}

struct Family {
  std::string name;        // as in a sentence: "ResNet"
  std::string classifier;  // the module name of a checkpoint's own last layer

  // The sizes that have a name, and the tiny ones.
  std::vector<Architecture> members;
  // The network that a checkpoint holds, at any size.
  std::function<Architecture(const Outline&)> read;

  // A few tensors that every member has. By them a checkpoint's family and convention are known.
  Names landmarks;
  std::vector<Convention> conventions;  // Where several fit equally well, the first is taken.
  // The relatives that we do not compute: how the name of a tensor begins that gives one away,
  // and what that tensor shows.
  std::vector<std::pair<std::string, std::string>> foreign;
  AcceptedSettings settings;

  std::string positions;         // the tensor of position embeddings, or empty if there is none
  std::string first_layer_norm;  // its module name, or empty if there is no LayerNorm
  double seeded_gain = 1;        // how much each seeded layer multiplies the variance by
};

extern const Family kResNet;
extern const Family kVgg;
extern const Family kVit;

inline constexpr std::array kFamilies = {&kResNet, &kVgg, &kVit};

}  // namespace mvtta
