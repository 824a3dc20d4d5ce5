// Linear layers, y = x w' with x [rows, in] and w [out, in], and their gradients. A prime (') marks
// a transpose.
#include <algorithm>

#include "backends/cpu/steps.h"
#include "core/threads.h"

namespace mvtta::cpu {
namespace {

// With one row for each image, a layer is bound by reading its weights. The next two functions
// read them where they lie, once. They suit weights that change on each run, and ones so large
// that a packed copy for each direction would double the program's memory.

// x times the transpose of w, computed as the transpose of w x', so that only x is packed.
void dot_with_rows(const Kernels& kernels, const Matrix& x, const Matrix& w, const Output& out) {
  const Buffer sums(2 * x.rows * w.rows);
  float* upright = sums.data() + x.rows * w.rows;
  multiply(kernels, w, x, {sums.data(), x.rows});
  kernels.transpose(dense(sums.data(), w.rows, x.rows), upright, w.rows);
  kernels.finish(dense(upright, x.rows, w.rows), out, 0, 0);
}

// x times w. After a ReLU most of x is zero, and the rows of w that meet only zeros stay unread.
void combine_rows(const Kernels& kernels, const Matrix& x, const Matrix& w, const Output& out) {
  for_each_block(x.rows, w.depth, 24, [&](const Block& block) {
    float* sums = out.y + block.row * out.stride + block.column;
    kernels.combine_rows(rows_of(x, block.row, block.rows), w.data + block.column, block.columns,
                         sums, out.stride);
    kernels.finish({sums, block.rows, block.columns, out.stride}, out, block.row, block.column);
  });
}

// VGG's hidden layers. One transposed copy serves both directions. Making it costs more than all
// the rest of `predict`, so the first two single images do without it.
class HugeWeight {
 public:
  HugeWeight(const Kernels& kernels, Tensor weight)
      : kernels_(kernels),
        weight_(std::move(weight)),
        w_(dense(weight_.data(), weight_.shape()[0], weight_.shape()[1])) {}

  void forward(const Matrix& x, const Output& out) const {
    if (copy_.data() == nullptr && x.rows == 1 && ++single_images_ <= 2) {
      return forward_without_copy(x, out);
    }
    combine_rows(kernels_, x, transposed_copy(), out);
  }

  void backward(const Matrix& dy, const Output& out) const {
    dot_with_rows(kernels_, dy, transposed_copy(), out);
  }

 private:
  // The same sums in the same order, from a few transposed rows at a time.
  void forward_without_copy(const Matrix& x, const Output& out) const {
    constexpr Index kRows = 16;
    parallel_for(divide_up(w_.rows, kRows), [&](Index i) {
      const Index first = i * kRows;
      const Index count = std::min(kRows, w_.rows - first);
      thread_local Buffer scratch;
      kernels_.transpose(rows_of(w_, first, count), scratch.reserve(count * w_.depth), count);
      kernels_.combine_rows(x, scratch.data(), count, out.y + first, count);
    });
    kernels_.finish(dense(out.y, 1, w_.rows), out, 0, 0);
  }

  // In slices, each of which is handed back at once, so that memory never holds the weight twice.
  Matrix transposed_copy() const {
    constexpr Index kSlice = 512;
    if (copy_.data() == nullptr) {
      weight_.release_pages();
      float* result = copy_.reserve(weight_.size());
      for (Index row = 0; row < w_.rows; row += kSlice) {
        const Matrix slice = rows_of(w_, row, std::min(kSlice, w_.rows - row));
        transpose(kernels_, slice, result + row, w_.rows);
        weight_.release_pages();
      }
    }
    return dense(copy_.data(), w_.depth, w_.rows);
  }

  const Kernels& kernels_;
  Tensor weight_;
  Matrix w_;
  mutable Buffer copy_;
  mutable Index single_images_ = 0;
};

// Picks the way to multiply, by whether the weight is constant, whether it is huge, and whether the
// layer is thin: one row for each image, as in a head.
Step linear_step(const op::Product& op, const Site& site, Form form) {
  constexpr Index kHuge = 1 << 24;
  const Kernels& kernels = site.kernels;
  const Matrix x = site.matrix(op.kX);
  const Matrix w = site.matrix(op.kWeight);
  const Output out = site.output(op);
  const bool forward = form == Form::kForward;
  const bool thin = site.node.shape.size() == 2;
  const op::Constant* constant = site.constant_weight();
  const bool huge = thin && w.rows * w.depth >= kHuge;
  if (constant == nullptr && (huge || (thin && forward))) {
    return [=, &kernels] { (forward ? dot_with_rows : combine_rows)(kernels, x, w, out); };
  }
  if (constant == nullptr)
    return [=, &kernels] { multiply(kernels, x, forward ? w : transposed(w), out); };
  if (huge) {
    const auto make = [&](const Tensor& t) { return std::make_shared<HugeWeight>(kernels, t); };
    const auto weight = site.weights.get<HugeWeight>(*constant, Form::kTransposed, make);
    return [=] { forward ? weight->forward(x, out) : weight->backward(x, out); };
  }

  // Thin layers are a small share of the work, so they stay float32: a head's logits above all.
  const bool int16 = site.int16 && !thin;
  const bool shared = !forward && !thin && shares_packing(w.depth, w.rows, int16);
  const auto make = [&](const Tensor& values) {
    const Matrix scaled = dense(values.data(), w.rows, w.depth);
    return pack(kernels, forward || shared ? scaled : transposed(scaled), int16);
  };
  const auto packed = site.weights.get<Packed>(*constant, shared ? Form::kForward : form, make);
  if (shared) return [=] { multiply_transposed(x, *packed, out); };
  return [=] { multiply(x, *packed, out); };
}

}  // namespace

Step make_step(const op::Linear& op, const Site& site) {
  return linear_step(op, site, Form::kForward);
}

Step make_step(const op::LinearInputGradient& op, const Site& site) {
  return linear_step(op, site, Form::kBackward);
}

// dw = dy' x
Step make_step(const op::LinearWeightGradient&, const Site& site) {
  return [&kernels = site.kernels, x = site.matrix(0), dy = site.matrix(1), dw = site.y()] {
    multiply(kernels, transposed(dy), transposed(x), {dw, x.depth});
  };
}

}  // namespace mvtta::cpu
