// The head: the small classifier that takes a backbone's features [n, features] to logits [n,
// classes].
#pragma once

#include "models/builder.h"
#include "models/weights.h"

namespace mvtta {

// Fully connected layers "head.0", "head.1", ..., with ReLU and dropout after all but the last.
struct Head {
  Tensors tensors;  // "head.0.weight" [out, in], "head.0.bias" [out], ...
  float dropout = 0;

  Index layer_count() const { return std::ssize(tensors) / 2; }
  Index width(Index layer) const;  // of that layer's result
  Index inputs() const;
  Index classes() const { return width(layer_count() - 1); }
};

// PyTorch's default initialisation: uniform in ±1 / sqrt(the layer's inputs). `widths` runs from
// the features to the classes.
Head initial_head(const std::vector<Index>& widths, float dropout, std::uint64_t seed);

// The paper's head: features -> 512 -> 128 -> 32 -> classes, with dropout 0.2.
Head paper_head(Index features, Index classes, std::uint64_t seed);

// The checkpoint's own last layer, as a head of one layer. A single output z is read as the
// log-odds of class 1, and becomes the two logits (0, z), whose softmax is the sigmoid of z.
Head checkpoint_head(const Weights& weights);

struct HeadValues {
  Value last_input;  // what the last layer reads, which GradNorm calls h
  Value logits;
};

// Dropout is on if `step` is given. Layer i then draws its masks with random_bits(seed, i).
HeadValues append_head(Graph& graph, Value features, const Head& head, bool trainable = false,
                       Value step = kAbsent, std::uint64_t seed = 0);

// The logits of each of so many passes with dropout on, for MC dropout. Within a pass, every row
// meets the same masks: those that row number `pass` of a batch meets in training step 0.
std::vector<Value> append_dropout_passes(Graph& graph, Value features, const Head& head,
                                         Index passes, std::uint64_t seed);

}  // namespace mvtta
