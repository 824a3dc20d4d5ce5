// The Vision Transformer (Dosovitskiy et al., 2021), and DINOv2 (Oquab et al., 2023), which is one
// with LayerScale. vit.cpp has the network, and vit_checkpoints.cpp how its files are read.
#pragma once

#include "models/weights.h"

namespace mvtta {

struct VitSizes {
  Index patch;   // the side of a patch, in pixels
  Index width;   // the channels of a token
  Index hidden;  // the channels inside a block's MLP
  Index blocks;
  Index heads;               // of attention
  bool layer_scale = false;  // whether each half of a block ends in a factor for each channel
  bool qkv_bias = true;

  bool operator==(const VitSizes&) const = default;
};

inline constexpr const char* kVitBlock = "encoder.layers.encoder_layer_";  // and its number

// Gives the last block's class token and the mean of its patch tokens, and then the same of three
// earlier blocks. Where the class token is all that `weights` asks for, it gives that alone.
std::vector<Value> append_vit(Builder& builder, Value image, const VitSizes& sizes,
                              const Weights& weights);

}  // namespace mvtta
