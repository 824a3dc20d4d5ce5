#include "backends/cuda/attention.h"

#include <cmath>
#include <new>

namespace mvtta::cuda {

// y = p v
Step Attention::forward(void* qkv, void* y) {
  if (is_fused()) return later(fused_attention, context_.stream, qkv, y, sizes_);
  const Matrices m = place_matrices(false);
  return in_turn(
      {probabilities(qkv, m), multiply(m.p, m.v, m.y, sizes_.queries, sizes_.width, sizes_.tokens),
       later(join_heads, context_, m.y.data, y, y_layout())},
      m.memory);
}

// Computing p again is cheaper than keeping it for every layer.
Step Attention::gradient(void* qkv, void* dy, void* dqkv) {
  if (is_fused()) {
    const Memory rows = scratch_.at_least(Index{sizes_.score_rows()} * 2 * sizeof(float));
    return in_turn(
        {later(fused_attention_gradient, context_.stream, qkv, dy, dqkv, rows.get(), sizes_)},
        rows);
  }
  const Matrices m = place_matrices(true);
  const int queries = sizes_.queries, tokens = sizes_.tokens, width = sizes_.width;
  const Index dq_bytes = static_cast<char*>(m.dk.data) - static_cast<char*>(m.dq.data);
  const Step clear_unused_queries = [=, stream = context_.stream] {
    if (queries < tokens) CHECK_CUDA(cudaMemsetAsync, m.dq.data, 0, dq_bytes, stream);
  };
  return in_turn(
      {clear_unused_queries, probabilities(qkv, m),
       later(split_heads, context_, dy, m.y.data, y_layout()),
       multiply(transposed(m.p), m.y, m.dv, tokens, width, queries),
       multiply(m.y, transposed(m.v), m.dp, queries, tokens, width),
       later(softmax_gradient, context_, m.p.data, m.dp.data, sizes_.score_rows(), tokens),
       multiply(m.dp, m.k, m.dq, queries, width, tokens, scale()),
       multiply(transposed(m.dp), m.q, m.dk, tokens, width, queries, scale()),
       later(join_heads, context_, m.dq.data, dqkv, qkv_layout())},
      m.memory);
}

// p = softmax(q k' / sqrt(width))
Step Attention::probabilities(void* qkv, const Matrices& m) {
  return in_turn(
      {later(split_heads, context_, qkv, m.q.data, qkv_layout()),
       multiply(m.q, transposed(m.k), m.p, sizes_.queries, sizes_.tokens, sizes_.width, scale()),
       later(softmax, context_, m.p.data, sizes_.score_rows(), sizes_.tokens)});
}

Step Attention::multiply(Matrix a, Matrix b, Matrix c, int rows, int columns, int depth,
                         float scale) {
  return products_.multiply(context_,
                            {a, b, c, rows, columns, depth, scale, sizes_.n * sizes_.heads});
}

Attention::Matrices Attention::place_matrices(bool for_gradient) {
  const AttentionSizes& s = sizes_;
  const Index bytes = Index{s.n} * s.heads * size_of(context_.type);  // for one element of each
  const auto aligned = [](Index size) { return (size + 255) / 256 * 256; };
  const Index part = bytes * s.tokens * s.width;
  const Index mixed = aligned(bytes * s.queries * s.width);
  const Index scores = aligned(bytes * s.queries * padded(s.tokens));
  if (scores / size_of(context_.type) > kMaxElements) throw std::bad_alloc();
  const Index forward = aligned(3 * part) + mixed + scores;
  const Memory memory = scratch_.at_least(for_gradient ? 2 * forward - mixed : forward);

  const auto matrix = [&](Index offset, int rows, int columns) {
    return Matrix{advanced(memory.get(), offset), columns, rows * columns};
  };
  const auto tokens_at = [&](Index offset) { return matrix(offset, s.tokens, s.width); };
  const auto scores_at = [&](Index offset) { return matrix(offset, s.queries, padded(s.tokens)); };
  Matrices m{memory,
             tokens_at(0),
             tokens_at(part),
             tokens_at(2 * part),
             matrix(aligned(3 * part), s.queries, s.width),
             scores_at(forward - scores)};
  if (for_gradient) {
    m.dq = tokens_at(forward);
    m.dk = tokens_at(forward + part);
    m.dv = tokens_at(forward + 2 * part);
    m.dp = scores_at(forward + aligned(3 * part));
  }
  return m;
}

bool Attention::is_fused() const {
  return context_.type == Type::kHalf && sizes_.width == kFusedAttentionWidth;
}

float Attention::scale() const { return 1 / std::sqrt(static_cast<float>(sizes_.width)); }

}  // namespace mvtta::cuda
