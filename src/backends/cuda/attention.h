// Attention and its gradient on the GPU.
#pragma once

#include "backends/cuda/products.h"

namespace mvtta::cuda {

// In 16 bits, heads of the usual width have fused kernels. Otherwise the heads are moved apart, so
// that each product is one call for all images and heads, with our softmax between the products.
class Attention {
 public:
  Attention(Products& products, Scratch& scratch, Context context, AttentionSizes sizes)
      : products_(products), scratch_(scratch), context_(context), sizes_(sizes) {}

  Step forward(void* qkv, void* y);
  Step gradient(void* qkv, void* dy, void* dqkv);

 private:
  // A matrix for each image and head. The scratch memory holds them in this order.
  struct Matrices {
    Memory memory;
    Matrix q, k, v;     // [tokens, width]
    Matrix y;           // [queries, width]; for the gradient, dy
    Matrix p;           // [queries, tokens]
    Matrix dq, dk, dv;  // These and dp are only for the gradient.
    Matrix dp;
  };

  Matrices place_matrices(bool for_gradient);
  Step multiply(Matrix a, Matrix b, Matrix c, int rows, int columns, int depth, float scale = 1);
  Step probabilities(void* qkv, const Matrices& m);

  bool is_fused() const;
  HeadLayout qkv_layout() const { return {sizes_.n, sizes_.tokens, 3, sizes_.heads, sizes_.width}; }
  HeadLayout y_layout() const { return {sizes_.n, sizes_.queries, 1, sizes_.heads, sizes_.width}; }
  float scale() const;

  Products& products_;
  Scratch& scratch_;
  Context context_;
  AttentionSizes sizes_;
};

}  // namespace mvtta::cuda
