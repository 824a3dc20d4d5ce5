// Attention in one kernel, after FlashAttention (Dao et al., 2022). The scores never leave the
// registers: a warp takes 16 queries, walks over the keys, and shrinks what it has summed whenever
// it meets a larger score.
#include "kernels/cuda/attention_tiles.cuh"

namespace mvtta::cuda {
namespace {

// softmax(q k') v over the keys so far.
struct RunningMix {
  RunningSoftmax softmax;
  Strip<float> sums = {};

  // Takes in 16 N keys from `first` on, of which `valid` exist.
  template <int N>
  __device__ void add(const Strip<__half>& q, const Tile& k, const Tile& v, int first, int valid) {
    Square<float> weights[N];
#pragma unroll
    for (int j = 0; j < N; ++j) weights[j] = k.products(q, first + 16 * j);
    const Floats<2> shrink = softmax.weigh(weights, valid);
    for (Square<float>& square : sums.squares) {
      for_each_element(square, [&](float& sum, int row, int) { sum *= shrink[row]; });
    }
#pragma unroll
    for (int j = 0; j < N; ++j) v.mix(sums, weights[j], first + 16 * j);
  }
};

__global__ void __launch_bounds__(kBlock)
    attention_kernel(const __half* qkv, __half* y, AttentionSizes s) {
  __shared__ Tiles tiles;
  const Share share(s.heads, s.queries);
  const auto part = [&](int which) { return share.matrix(qkv, s.tokens, s.heads, 3, which); };
  const Strip<__half> q = share.read(part(0));

  RunningMix mix;
  tiles.walk(part(1), part(2), [&](const Tile& k, const Tile& v, int first) {
    if (share.first >= s.queries) return;
    const int left = s.tokens - first;
    if (left >= kTileTokens) return mix.add<kTileTokens / 16>(q, k, v, 0, kTileTokens);
    for (int done = 0; done < left; done += 16) mix.add<1>(q, k, v, done, left - done);
  });
  const Floats<2> total = mix.softmax.total;
  share.write(mix.sums, {1 / row_sum(total[0]), 1 / row_sum(total[1])},
              share.matrix(y, s.queries, s.heads));
}

}  // namespace

void fused_attention(cudaStream_t stream, const void* qkv, void* y, AttentionSizes sizes) {
  launch_blocks(attention_kernel, sizes.n * sizes.heads * divide_up(sizes.queries, kTileTokens),
                stream, qkv, y, sizes);
}

}  // namespace mvtta::cuda
