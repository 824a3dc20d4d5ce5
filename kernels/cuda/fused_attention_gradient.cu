// The gradient of the fused attention. With p = softmax(q k' / sqrt(width)) and dp = dy v':
//
//   ds = p * (dp - mean),  where mean = sum(p * dp) over the keys
//   dq = ds k / sqrt(width),   dk = ds' q / sqrt(width),   dv = p' dy
//
// dq sums over keys, and dk and dv over queries. So one kernel gives each warp 16 queries, and a
// second gives it 16 keys. Both compute p and dp afresh, which is quicker than storing them, and
// neither needs atomics.
#include "kernels/cuda/attention_tiles.cuh"

namespace mvtta::cuda {
namespace {

// What the second kernel needs to know of a query's whole row.
struct alignas(8) Row {
  float log_total;  // p = exp2(score * kExponentScale - log_total)
  float mean;

  __device__ float probability(float score) const {
    return exp2f(score * kExponentScale - log_total);
  }
};

using TwoRows = Pack<Row, 2>;

__device__ TwoRows measure_rows(Tiles& tiles, const Strip<__half>& q, const Strip<__half>& dy,
                                HeadMatrix keys, HeadMatrix values, bool has_work) {
  RunningSoftmax softmax;
  Floats<2> sum = {};
  tiles.walk(keys, values, [&](const Tile& k, const Tile& v, int first) {
    for (int j = 0; has_work && j < kTileTokens && first + j < keys.count; j += 16) {
      Square<float> weights[1] = {k.products(q, j)};
      const Floats<2> shrink = softmax.weigh(weights, keys.count - first - j);
      for (int row = 0; row < 2; ++row) sum[row] *= shrink[row];
      for_each_element(weights[0], v.products(dy, j),
                       [&](float& weight, float dp, int row, int) { sum[row] += weight * dp; });
    }
  });
  TwoRows rows;
  for (int row = 0; row < 2; ++row) {
    const float total = row_sum(softmax.total[row]);
    rows[row] = {softmax.top[row] * kExponentScale + log2f(total), row_sum(sum[row]) / total};
  }
  return rows;
}

__global__ void __launch_bounds__(kBlock)
    query_gradient_kernel(const __half* qkv, const __half* dy, __half* dqkv, Row* all_rows,
                          AttentionSizes s) {
  __shared__ Tiles tiles;
  const Share share(s.heads, s.tokens);  // Tokens that are no queries get a dq of 0.
  const auto part = [&](int which) { return share.matrix(qkv, s.tokens, s.heads, 3, which); };
  const Strip<__half> q = share.read(part(0));
  const Strip<__half> my_dy = share.read(share.matrix(dy, s.queries, s.heads));
  const bool has_work = share.first < s.queries;

  const TwoRows rows = measure_rows(tiles, q, my_dy, part(1), part(2), has_work);
  for (int row = 0; row < 2; ++row) {
    const int query = share.first + lane_row() + 8 * row;
    if (query >= s.queries || lane_column() != 0) continue;
    all_rows[(share.image * s.heads + share.head) * s.queries + query] = rows[row];
  }
  __syncthreads();  // The tiles are free for the second walk.

  Strip<float> dq = {};
  tiles.walk(part(1), part(2), [&](const Tile& k, const Tile& v, int first) {
    for (int j = 0; has_work && j < kTileTokens && first + j < s.tokens; j += 16) {
      Square<float> ds = k.products(q, j);
      for_each_element(ds, v.products(my_dy, j), [&](float& score, float dp, int row, int column) {
        const bool exists = first + j + column < s.tokens;
        score = exists ? rows[row].probability(score) * (dp - rows[row].mean) : 0;
      });
      k.mix(dq, ds, j);
    }
  });
  share.write(dq, {kScoreScale, kScoreScale}, share.matrix(dqkv, s.tokens, s.heads, 3, 0));
}

// Here the squares are transposed: a row is a key, and a column is a query.
__global__ void __launch_bounds__(kBlock)
    key_gradient_kernel(const __half* qkv, const __half* dy, __half* dqkv, const Row* all_rows,
                        AttentionSizes s) {
  __shared__ Tiles tiles;
  const Share share(s.heads, s.tokens);
  const auto part = [&](int which) { return share.matrix(qkv, s.tokens, s.heads, 3, which); };
  const Strip<__half> k = share.read(part(1)), v = share.read(part(2));
  const Row* rows = all_rows + (share.image * s.heads + share.head) * s.queries;
  HeadMatrix queries = part(0);
  queries.count = s.queries;

  Strip<float> dk = {}, dv = {};
  const auto add_queries = [&](const Tile& q, const Tile& their_dy, int first) {
    for (int j = 0; share.first < s.tokens && j < kTileTokens && first + j < s.queries; j += 16) {
      Square<float> p = q.products(k, j), ds = their_dy.products(v, j);
      for_each_element(p, ds, [&](float& score, float& dp, int, int column) {
        const bool exists = first + j + column < s.queries;
        const Row row = rows[exists ? first + j + column : 0];
        score = exists ? row.probability(score) : 0;
        dp = score * (dp - row.mean);
      });
      their_dy.mix(dv, p, j);
      q.mix(dk, ds, j);
    }
  };
  tiles.walk(queries, share.matrix(dy, s.queries, s.heads), add_queries);
  share.write(dk, {kScoreScale, kScoreScale}, share.matrix(dqkv, s.tokens, s.heads, 3, 1));
  share.write(dv, {1, 1}, share.matrix(dqkv, s.tokens, s.heads, 3, 2));
}

}  // namespace

void fused_attention_gradient(cudaStream_t stream, const void* qkv, const void* dy, void* dqkv,
                              void* scratch, AttentionSizes sizes) {
  const int blocks = sizes.n * sizes.heads * divide_up(sizes.tokens, kTileTokens);
  launch_blocks(query_gradient_kernel, blocks, stream, qkv, dy, dqkv, scratch, sizes);
  launch_blocks(key_gradient_kernel, blocks, stream, qkv, dy, dqkv, scratch, sizes);
}

}  // namespace mvtta::cuda
