// The whole computations that the method needs from a backbone.
#pragma once

#include "models/family.h"
#include "models/head.h"

namespace mvtta {

// What a graph starts from. Both are [batch, size, size, 3].
enum class Start {
  kPixels,  // the input "pixels": RGB bytes
  kImage,   // the input "image": normalised floats
};

struct OdinSettings {
  float temperature = 1000;
  float epsilon = 0.0014F;  // a step on pixels that run from 0 to 1
};

// Appends the input, and returns the normalised image.
Value append_image(Graph& graph, const Weights& weights, Index batch, Start start);

// Output: "features".
Graph feature_graph(const Weights& weights, Index batch, Start start);

// Outputs: "input", "features", the checkpoint's own "logits" if it has a classifier and, if
// `layers`, each module's result under the module's name.
Graph inspection_graph(const Weights& weights, Index batch, Start start, bool layers);

// ODIN's three passes: forward, back to the image, and forward again from the nudged image.
// Outputs: "logits" of the nudged image, and "gradient", which is that of
// ln softmax(logits / T)[predicted class], times `gradient_scale`.
Graph odin_graph(const Weights& weights, const Head& head, Index batch, Start start,
                 const OdinSettings& settings, float gradient_scale);

}  // namespace mvtta
