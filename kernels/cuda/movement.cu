// Ops that change the order or the type of elements.
#include <type_traits>

#include "kernels/cuda/common.cuh"

namespace mvtta::cuda {
namespace {

// Stores the values, and looks for an overflow in what they have become.
template <int N, class T>
__device__ void store_checked(T* address, Floats<N> values, int* overflow) {
  for (int i = 0; i < N; ++i) values[i] = static_cast<float>(static_cast<T>(values[i]));
  note_overflow(values, overflow);
  store(address, values);
}

template <class From, class To, int N>
__global__ void convert_kernel(const From* x, To* y, int count, int* overflow) {
  const int at = this_thread() * N;
  if (at < count) store_checked(y + at, load<N>(x + at), overflow);
}

// A thread takes several packs, since it has too little to do for one.
constexpr int kPacksEach = 4;

template <class T, int N>
__global__ void find_overflow_kernel(const T* x, int count, int* overflow) {
  const int first = (blockIdx.x * kBlock * kPacksEach + threadIdx.x) * N;
  Floats<N> sums{};
  for (int pack = 0; pack < kPacksEach; ++pack) {
    const int at = first + pack * kBlock * N;
    const auto values = load<N>(x + (at < count ? at : 0));
    for (int i = 0; i < N; ++i) sums[i] += values[i];
  }
  note_overflow(sums, overflow);
}

template <class T>
__global__ void pack_weights_kernel(const float* weights, const float* row_scale, T* packed,
                                    int rows, int channels, int taps, int* overflow) {
  const int at = this_thread();
  if (at >= rows * taps * channels) return;
  const int row = at / (taps * channels);
  const int tap = at / channels % taps;
  const float weight = weights[(row * channels + at % channels) * taps + tap];
  store_checked<1>(packed + at, {row_scale != nullptr ? weight * row_scale[row] : weight},
                   overflow);
}

template <class T, int N>
__global__ void shift_tokens_kernel(const T* x, T* y, int n, int x_tokens, int y_tokens,
                                    int channels, int shift) {
  const int at = this_thread() * N;
  if (at >= n * y_tokens * channels) return;
  const int image = at / (y_tokens * channels);
  const int token = at / channels % y_tokens + shift;
  Floats<N> values{};
  if (token >= 0 && token < x_tokens) {
    values = load<N>(x + (image * x_tokens + token) * channels + at % channels);
  }
  store(y + at, values);
}

// A block turns one 32 x 32 tile over in shared memory, so that a warp reads neighbouring
// addresses and also writes neighbouring ones.
template <class T>
__global__ void transpose_kernel(const T* x, T* y, int rows, int columns) {
  __shared__ float tile[kWarp][kWarp + 1];  // The spare column spreads a column over all banks.
  const int across = divide_up(columns, kWarp);
  const int down = divide_up(rows, kWarp);
  const int block = blockIdx.x;
  const int start = block / (down * across) * rows * columns;
  const int top = block / across % down * kWarp;
  const int left = block % across * kWarp;
  const int lane = this_lane();

  for (int i = threadIdx.x / kWarp; i < kWarp; i += kBlock / kWarp) {
    if (top + i >= rows || left + lane >= columns) continue;
    tile[i][lane] = static_cast<float>(x[start + (top + i) * columns + left + lane]);
  }
  __syncthreads();
  for (int i = threadIdx.x / kWarp; i < kWarp; i += kBlock / kWarp) {
    if (left + i >= columns || top + lane >= rows) continue;
    y[start + (left + i) * rows + top + lane] = static_cast<T>(tile[lane][i]);
  }
}

template <class T, int N>
__global__ void move_heads_kernel(const T* x, T* y, HeadLayout l, bool splits) {
  const int at = this_thread() * N;
  if (at >= l.n * l.tokens * l.parts * l.heads * l.width) return;
  const int head = at / l.width % l.heads;
  const int part = at / (l.width * l.heads) % l.parts;
  const int token = at / (l.width * l.heads * l.parts);  // counted through the batch
  const int matrix = (part * l.n + token / l.tokens) * l.heads + head;
  const int in_heads = (matrix * l.tokens + token % l.tokens) * l.width + at % l.width;
  store(y + (splits ? in_heads : at), load<N>(x + (splits ? at : in_heads)));
}

void move_heads(Context context, const void* x, void* y, HeadLayout l, bool splits) {
  const int count = l.n * l.tokens * l.parts * l.heads * l.width;
  with_packs(context.type, l.width, [&]<class T, int N>() {
    launch_threads(move_heads_kernel<T, N>, count / N, context.stream, x, y, l, splits);
  });
}

}  // namespace

void convert(Context context, const void* x, void* y, int count) {
  with_packs(context.type, count, [&]<class To, int N>() {
    using From = std::conditional_t<std::is_same_v<To, float>, __half, float>;
    constexpr int kWidth = N > 1 ? kPackWidth<float> : 1;
    launch_threads(convert_kernel<From, To, kWidth>, count / kWidth, context.stream, x, y, count,
                   context.overflow);
  });
}

void find_overflow(Context context, const void* x, int count) {
  with_packs(context.type, count, [&]<class T, int N>() {
    launch_threads(find_overflow_kernel<T, N>, divide_up(count / N, kPacksEach), context.stream, x,
                   count, context.overflow);
  });
}

void split_heads(Context context, const void* tokens, void* heads, HeadLayout layout) {
  move_heads(context, tokens, heads, layout, true);
}

void join_heads(Context context, const void* heads, void* tokens, HeadLayout layout) {
  move_heads(context, heads, tokens, layout, false);
}

void pack_weights(Context context, const float* weights, const float* row_scale, void* packed,
                  int rows, int channels, int taps) {
  with_type(context.type, [&]<class T>() {
    launch_threads(pack_weights_kernel<T>, rows * taps * channels, context.stream, weights,
                   row_scale, packed, rows, channels, taps, context.overflow);
  });
}

void shift_tokens(Context context, const void* x, void* y, int n, int x_tokens, int y_tokens,
                  int channels, int shift) {
  with_packs(context.type, channels, [&]<class T, int N>() {
    launch_threads(shift_tokens_kernel<T, N>, n * y_tokens * channels / N, context.stream, x, y, n,
                   x_tokens, y_tokens, channels, shift);
  });
}

void transpose(Context context, const void* x, void* y, int n, int rows, int columns) {
  const int tiles = n * divide_up(rows, kWarp) * divide_up(columns, kWarp);
  with_type(context.type, [&]<class T>() {
    launch_blocks(transpose_kernel<T>, tiles, context.stream, x, y, rows, columns);
  });
}

}  // namespace mvtta::cuda
