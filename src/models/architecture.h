// All that mvtta knows of one backbone. Each backbone's own file fills in an Architecture, and no
// other code asks which one it has.
#pragma once

#include <optional>

#include "core/lists.h"
#include "models/weights.h"

namespace mvtta {

// A Hugging Face repository whose model.safetensors we have checked.
struct PinnedCheckpoint {
  std::string name;
  Index bytes;
  std::string sha256;
  std::string commit;  // one that holds this file; if empty, only the main branch is asked
};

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
  // Modules that we do not compute. A spare one has no effect on the features, and is passed over.
  // A foreign one makes it another network, and the checkpoint is refused.
  Names spare_modules;
  Names foreign_modules;

  // The library's usual settings, where they are not those that `Weights` starts with.
  std::optional<float> mean_and_deviation;
  std::optional<float> layer_norm_epsilon;
  bool mean_varies = false;  // whether some of its checkpoints were trained with another mean
};

// For each key of a config.json or of its model_args, the values that describe the network which we
// compute. Any other value is refused, and so is an argument that is not listed.
using AcceptedSettings = std::map<std::string, Names>;

struct Architecture {
  // Takes normalised images [n, size, size, 3] to features [n, feature_count].
  std::function<Value(Builder&, Value image, const Weights&)> append;
  std::string classifier;  // the module name of the checkpoint's own last layer

  // `--finetune last-stage` trains from the first tensor whose name begins so.
  std::string last_stage;
  std::string tiny_last_stage;

  std::vector<PinnedCheckpoint> checkpoints;  // The first is the default.
  std::vector<Convention> conventions;
  AcceptedSettings settings;
  AcceptedSettings tiny_settings;  // those that differ in the tiny network

  std::string first_layer_norm;  // its module name, or empty if the network has no LayerNorm
  double seeded_gain = 1;        // how much each seeded layer multiplies the variance by
};

}  // namespace mvtta
