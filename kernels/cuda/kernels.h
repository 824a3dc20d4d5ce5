// The CUDA kernels, as functions that enqueue them. graph/ops.h says what each op computes.
//
// Pointers are to device memory, aligned to 16 bytes. A void pointer is to elements of the
// context's type. Sums are float32 in either type. No tensor has more than kMaxElements, so that
// every position fits an int.
#pragma once

#include <cuda_runtime_api.h>

#include "core/index.h"
#include "graph/activation.h"

namespace mvtta::cuda {

constexpr Index kMaxElements = Index{1} << 30;

enum class Type { kFloat, kHalf };

constexpr int size_of(Type type) { return type == Type::kHalf ? 2 : 4; }

struct Context {
  cudaStream_t stream = nullptr;
  Type type = Type::kFloat;
  // In 16 bits, a kernel that could hide an infinity or a NaN sets this when it meets one.
  int* overflow = nullptr;
};

// What follows a product: activation(product + bias + residual, saved). Each part may be absent.
struct Epilogue {
  const void* bias = nullptr;
  const void* residual = nullptr;
  Activation activation = Activation::kNone;
  const void* saved = nullptr;
  int* overflow = nullptr;    // as in Context, for ReLU
  bool mask_is_bits = false;  // `saved` comes from positive_bits()
};

// A window that slides over images [n, height, width, channels].
struct Sliding {
  int n, height, width, channels;
  int size, stride, padding;
  int out_height, out_width;

  MVTTA_HOST_DEVICE int in_pixels() const { return n * height * width; }
  MVTTA_HOST_DEVICE int out_pixels() const { return n * out_height * out_width; }
};

// Rows are padded to this length where a library reads them, so that each starts on a multiple of
// 16 bytes. Tensor cores need that.
MVTTA_HOST_DEVICE constexpr int padded(int columns) { return (columns + 7) / 8 * 8; }

// ---- elementwise.cu ----

struct Rgb {
  float red, green, blue;
};

// y may be x.
void apply_epilogue(Context context, const void* x, Epilogue epilogue, void* y, int rows,
                    int channels);
void positive_mask(Context context, const void* x, std::uint8_t* mask, int count);
// The same with eight elements to a byte, the first in the lowest bit. 8 must divide the count.
void positive_bits(Context context, const void* x, std::uint8_t* mask, int count);
void add(Context context, const void* a, const void* b, void* y, int count, int b_count);
void scale_shift(Context context, const void* x, const void* scale, const void* shift, void* y,
                 int rows, int channels);
void normalize_pixels(cudaStream_t stream, const std::uint8_t* pixels, Rgb mean, Rgb deviation,
                      float* y, int count);
void odin_step(cudaStream_t stream, const float* image, const float* gradient, Rgb step, float* y,
               int count);

// ---- movement.cu ----

// From the other type to the context's. Both directions look for an overflow.
void convert(Context context, const void* x, void* y, int count);

// Reads 16-bit values only to look for an overflow.
void find_overflow(Context context, const void* x, int count);

// Weights [rows, channels, taps] to [rows, taps, channels], times row_scale if it is given.
void pack_weights(Context context, const float* weights, const float* row_scale, void* packed,
                  int rows, int channels, int taps);

// y[image, t] = x[image, t + shift], or zero where x has no such token.
void shift_tokens(Context context, const void* x, void* y, int n, int x_tokens, int y_tokens,
                  int channels, int shift);
void transpose(Context context, const void* x, void* y, int n, int rows, int columns);

// Tokens [n, tokens, parts, heads, width] are the same as heads [parts, n, heads, tokens, width].
struct HeadLayout {
  int n, tokens, parts, heads, width;
};

void split_heads(Context context, const void* tokens, void* heads, HeadLayout layout);
void join_heads(Context context, const void* heads, void* tokens, HeadLayout layout);

// ---- patches.cu ----

// The length of a patch: all that one window sees, in the order [size, size, channels].
MVTTA_HOST_DEVICE constexpr int patch_length(const Sliding& w) {
  return w.size * w.size * w.channels;
}

// Images to [output pixels, padded(patch_length)], with zeros in the padding.
void take_patches(Context context, const void* x, void* patches, Sliding window);

// Its gradient: each pixel gets the sum of its places in the patches, and then the epilogue.
void add_up_patches(Context context, const void* patches, void* dx, Sliding window,
                    Epilogue epilogue);

// ---- winograd.cu, in float32 ----

constexpr int kWinogradPoints = 36;

// Images [n, height, width, channels], cut into tiles of 4 x 4 pixels.
struct Tiling {
  int n, height, width, channels;

  MVTTA_HOST_DEVICE int down() const { return (height + 3) / 4; }
  MVTTA_HOST_DEVICE int across() const { return (width + 3) / 4; }
  MVTTA_HOST_DEVICE int tiles() const { return n * down() * across(); }
};

// Filters [outputs, 3, 3, inputs] to [points, outputs, inputs]. For the gradient each is turned
// half round, and the result is [points, inputs, outputs].
void winograd_filters(cudaStream_t stream, const void* filters, void* points, int outputs,
                      int inputs, bool for_gradient);

// Between images and [points, tiles, channels].
void winograd_inputs(cudaStream_t stream, const void* x, void* points, Tiling tiling);
void winograd_outputs(cudaStream_t stream, const void* points, void* y, Tiling tiling,
                      Epilogue epilogue);

// ---- pooling.cu ----

// Either result may be null.
void max_pool(Context context, const void* x, void* y, std::uint8_t* winners, Sliding window);
void max_pool_gradient(Context context, const void* dy, const std::uint8_t* winners, void* dx,
                       Sliding window);
void average_pool(Context context, const void* x, void* y, int n, int pixels, int channels);
void average_pool_gradient(Context context, const void* dy, void* dx, int n, int pixels,
                           int channels);

// ---- layer_norm.cu ----

void layer_norm(Context context, const void* x, const void* scale, const void* shift, void* y,
                int rows, int channels, float epsilon);
void layer_norm_input_gradient(Context context, const void* x, const void* scale, const void* dy,
                               void* dx, int rows, int channels, float epsilon);

// normalised x times dy. Its rows add up to the gradient of the scale.
void layer_norm_scale_terms(cudaStream_t stream, const float* x, const float* dy, float* terms,
                            int rows, int channels, float epsilon);

// ---- softmax.cu ----

// Both work in place, on [rows, padded(columns)].
void softmax(Context context, void* scores, int rows, int columns);
void softmax_gradient(Context context, const void* p, void* dp, int rows, int columns);

void cross_entropy(cudaStream_t stream, const float* logits, const float* targets, float* loss,
                   int rows, int classes, float temperature);
void cross_entropy_gradient(cudaStream_t stream, const float* logits, const float* targets,
                            const float* dy, float* dx, int rows, int classes, float temperature);
void one_hot_of_max(cudaStream_t stream, const float* logits, float* y, int rows, int classes);

// ---- fused_attention.cu and fused_attention_gradient.cu, in 16 bits ----

constexpr int kFusedAttentionWidth = 64;  // channels in each head, as in most ViTs

// Attention takes qkv [n, tokens, 3 * heads * width] to y [n, queries, heads * width].
struct AttentionSizes {
  int n, tokens, heads, width;
  int queries;  // all tokens, or the first alone

  int score_rows() const { return n * heads * queries; }
};

void fused_attention(cudaStream_t stream, const void* qkv, void* y, AttentionSizes sizes);

// `scratch` holds two floats for each row of scores.
void fused_attention_gradient(cudaStream_t stream, const void* qkv, const void* dy, void* dqkv,
                              void* scratch, AttentionSizes sizes);

// ---- training.cu ----

struct Adam {
  float rate, beta1, beta2, epsilon;
};

void dropout(cudaStream_t stream, const float* x, const float* step, float* y, int count,
             float rate, std::uint64_t seed);
void adam_update(cudaStream_t stream, float* parameter, const float* gradient, float* mean,
                 float* square, const float* step, int count, Adam adam);

// `scratch` holds sum_rows_scratch(rows, columns) floats.
void sum_rows(cudaStream_t stream, const float* x, float* y, float* scratch, int rows, int columns);
int sum_rows_scratch(int rows, int columns);

// ---- products.cu ----

// A row-major matrix for each problem of a batch. Strides count elements.
struct Matrix {
  void* data = nullptr;
  int row_stride = 0;
  int batch_stride = 0;
  bool transposed = false;  // The product takes the transpose of what is stored.
};

inline Matrix transposed(Matrix matrix) {
  matrix.transposed = true;
  return matrix;
}

// c [rows, columns] = scale * a [rows, depth] * b [depth, columns]. c is never transposed.
struct MatrixProduct {
  Matrix a, b, c;
  int rows = 0, columns = 0, depth = 0;
  float scale = 1;
  int batch = 1;
};

// Three tensors, of which `result` is computed from the other two. For the gradients, y holds dy.
struct Convolution {
  enum Result { kY, kInputGradient, kWeightGradient };
  Result result;
  void* x;
  void* weight;  // [outputs, size, size, channels]
  void* y;       // [n, out_height, out_width, outputs]
  Sliding window;
  int outputs;
  bool weight_is_constant = false;
};

void multiply(Context context, const MatrixProduct& product, Epilogue epilogue);
void convolve(Context context, const Convolution& convolution, Epilogue epilogue);

}  // namespace mvtta::cuda
