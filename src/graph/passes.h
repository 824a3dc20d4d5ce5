// Rewrites that make a graph quicker or smaller in memory, and keep its outputs.
#pragma once

#include "graph/graph.h"

namespace mvtta {

// They run after differentiation. Each can be left out, so that tests can compare with and without.
struct Passes {
  bool fold_batch_norm = true;     // and LayerScale, into the product beside it
  bool fuse = true;                // residuals and activations into the product before them
  bool mask_after_pooling = true;  // where a ReLU feeds a max pool, so that its mask is smaller
  bool take_masks_early = true;    // so that the activations behind them need not be kept
  bool reuse_memory = true;        // see plan_memory

  static Passes none() { return {false, false, false, false, false}; }
};

// How often each value is read, by a node or by the caller.
std::vector<Index> count_readers(const Graph& graph);

// Null if the node is no product.
const op::Product* as_product(const Node& node);

// Also drops every node that neither an output nor an AdamUpdate needs. Inputs and Variables always
// stay, since the caller may write them.
Graph optimize(Graph graph, const Passes& passes);

}  // namespace mvtta
