// Which kernel runs each op.
#include "backends/cuda/attention.h"
#include "backends/cuda/overflow.h"
#include "backends/cuda/program.h"

namespace mvtta::cuda {
namespace {

using Slot = op::Product::Slot;

Rgb rgb(const std::array<float, 3>& values) { return {values[0], values[1], values[2]}; }

Sliding sliding(const Node& images, const Window& w) {
  const auto narrow = [](Index size) { return static_cast<int>(size); };
  const Shape& s = images.shape;
  return {narrow(s[0]),
          narrow(s[1]),
          narrow(s[2]),
          narrow(s[3]),
          narrow(w.size),
          narrow(w.stride),
          narrow(w.padding),
          narrow(w.output_size(s[1])),
          narrow(w.output_size(s[2]))};
}

Index tokens(const Node& node) { return node.rows() / node.shape[0]; }

// Makes the Step of one node, with an overload for each op.
struct StepMaker {
  const Lowered& lowered;
  const std::vector<void*>& addresses;
  Products& products;
  Scratch& scratch;
  int* overflow;
  cudaStream_t stream;
  Value value;

  const Node& node = lowered.graph[value];
  Type type = lowered.storage[value].type;
  Context context{stream, type, type == Type::kHalf ? overflow : nullptr};

  const Node& input(Index slot) const { return lowered.graph[node.inputs[slot]]; }

  template <class T = void>
  T* in(Index slot) const {
    const Value from = node.inputs[slot];
    return from == kAbsent ? nullptr : static_cast<T*>(addresses[from]);
  }

  template <class T = void>
  T* out() const {
    return static_cast<T*>(addresses[value]);
  }

  Step operator()(const op::Input&) { return {}; }
  Step operator()(const op::Constant&) { return {}; }
  Step operator()(const op::Variable&) { return {}; }

  // ---- Products ----

  Epilogue epilogue(const op::Product& op) const {
    const Value saved = node.inputs[Slot::kSaved];
    return {in(Slot::kBias),  in(Slot::kResidual),
            op.activation,    in(Slot::kSaved),
            context.overflow, saved != kAbsent && lowered.storage[saved].is_bits};
  }
  bool weight_is_constant() const { return input(Slot::kWeight).is<op::Constant>(); }
  Step operator()(const op::Linear& op) {
    return products.multiply(context,
                             linear_product(Convolution::kY, in(0), in(1), out(), node.rows(),
                                            input(0).channels(), node.channels()),
                             epilogue(op));
  }
  Step operator()(const op::LinearInputGradient& op) {
    return products.multiply(context,
                             linear_product(Convolution::kInputGradient, out(), in(1), in(0),
                                            node.rows(), node.channels(), input(0).channels()),
                             epilogue(op));
  }
  Step operator()(const op::LinearWeightGradient&) {
    return products.multiply(
        context, linear_product(Convolution::kWeightGradient, in(0), out(), in(1), input(0).rows(),
                                input(0).channels(), input(1).channels()));
  }
  Step operator()(const op::Conv& op) {
    const int outputs = node.channels();
    return products.convolve(context,
                             {Convolution::kY, in(0), in(1), out(), sliding(input(0), op.window),
                              outputs, weight_is_constant()},
                             epilogue(op));
  }
  Step operator()(const op::ConvInputGradient& op) {
    const int outputs = input(0).channels();
    return products.convolve(context,
                             {Convolution::kInputGradient, out(), in(1), in(0),
                              sliding(node, op.window), outputs, weight_is_constant()},
                             epilogue(op));
  }
  Step operator()(const op::ConvWeightGradient& op) {
    const int outputs = input(1).channels();
    return products.convolve(context, {Convolution::kWeightGradient, in(0), out(), in(1),
                                       sliding(input(0), op.window), outputs});
  }

  // ---- Element by element ----

  Step operator()(const op::Activate& op) {
    if (type == lowered.storage[node.inputs[0]].type) {
      const Epilogue only_activation{
          .activation = op.activation, .saved = in(1), .overflow = context.overflow};
      return later(apply_epilogue, context, in(0), only_activation, out(), 1, node.size());
    }
    return later(convert, Context{stream, type, overflow}, in(0), out(), node.size());
  }
  Step operator()(const op::PositiveMask&) {
    return later(lowered.storage[value].is_bits ? positive_bits : positive_mask, context, in(0),
                 out<std::uint8_t>(), node.size());
  }
  Step operator()(const op::Add&) {
    return later(add, context, in(0), in(1), out(), node.size(), input(1).size());
  }
  Step operator()(const op::ScaleShift&) {
    return later(scale_shift, context, in(0), in(1), in(2), out(), node.rows(), node.channels());
  }
  Step operator()(const op::Dropout& op) {
    return later(dropout, stream, in<float>(0), in<float>(1), out<float>(), node.size(), op.rate,
                 op.seed);
  }
  Step operator()(const op::NormalizePixels& op) {
    return later(normalize_pixels, stream, in<std::uint8_t>(0), rgb(op.mean), rgb(op.deviation),
                 out<float>(), node.size());
  }
  Step operator()(const op::OdinStep& op) {
    return later(odin_step, stream, in<float>(0), in<float>(1), rgb(op.step), out<float>(),
                 node.size());
  }
  Step operator()(const op::AdamUpdate& op) {
    return later(adam_update, stream, in<float>(0), in<float>(1), in<float>(2), in<float>(3),
                 in<float>(4), input(0).size(), {op.rate, op.beta1, op.beta2, op.epsilon});
  }

  // ---- Pooling ----

  Step operator()(const op::MaxPool& op) {
    return later(max_pool, context, in(0), out(), nullptr, sliding(input(0), op.window));
  }
  Step operator()(const op::MaxPoolWinners& op) {
    return later(max_pool, context, in(0), nullptr, out<std::uint8_t>(),
                 sliding(input(0), op.window));
  }
  Step operator()(const op::MaxPoolGradient& op) {
    return later(max_pool_gradient, context, in(0), in<std::uint8_t>(1), out(),
                 sliding(node, op.window));
  }
  Step operator()(const op::AveragePool&) {
    return later(average_pool, context, in(0), out(), node.shape[0], tokens(input(0)),
                 node.channels());
  }
  Step operator()(const op::AveragePoolGradient&) {
    return later(average_pool_gradient, context, in(0), out(), node.shape[0], tokens(node),
                 node.channels());
  }

  // ---- Transformer ----

  Step operator()(const op::LayerNorm& op) {
    return later(layer_norm, context, in(0), in(1), in(2), out(), node.rows(), node.channels(),
                 op.epsilon);
  }
  Step operator()(const op::LayerNormInputGradient& op) {
    return later(layer_norm_input_gradient, context, in(0), in(1), in(2), out(), node.rows(),
                 node.channels(), op.epsilon);
  }
  Step operator()(const op::LayerNormScaleGradient& op) {
    const Node& x = input(0);
    const Memory memory =
        scratch.at_least((x.size() + sum_rows_scratch(x.rows(), x.channels())) * sizeof(float));
    float* terms = static_cast<float*>(memory.get());
    return in_turn(
        {later(layer_norm_scale_terms, stream, in<float>(0), in<float>(1), terms, x.rows(),
               x.channels(), op.epsilon),
         later(sum_rows, stream, terms, out<float>(), terms + x.size(), x.rows(), x.channels())},
        memory);
  }
  Attention attention(const Node& y, int heads) const {
    const int n = y.shape[0], channels = y.channels(), queries = tokens(y), keys = tokens(input(0));
    return {products, scratch, context, {n, keys, heads, channels / heads, queries}};
  }
  Step operator()(const op::Attention& op) {
    return attention(node, op.heads).forward(in(0), out());
  }
  Step operator()(const op::AttentionGradient& op) {
    return attention(input(1), op.heads).gradient(in(0), in(1), out());
  }

  // ---- Moving and summing ----

  Step shifted(Index shift) const {
    return later(shift_tokens, context, in(0), out(), node.shape[0], tokens(input(0)), tokens(node),
                 node.channels(), shift);
  }
  Step operator()(const op::TakeTokens& op) { return shifted(op.first); }
  Step operator()(const op::PadTokens& op) { return shifted(-op.first); }
  Step operator()(const op::Transpose& op) {
    return later(transpose, context, in(0), out(), node.size() / (op.rows * op.columns), op.rows,
                 op.columns);
  }
  Step operator()(const op::SumRows&) {
    const int rows = input(0).size() / node.size();
    const Memory memory = scratch.at_least(sum_rows_scratch(rows, node.size()) * sizeof(float));
    float* sums = static_cast<float*>(memory.get());
    return in_turn({later(sum_rows, stream, in<float>(0), out<float>(), sums, rows, node.size())},
                   memory);
  }

  // ---- Loss ----

  Step operator()(const op::CrossEntropy& op) {
    return later(cross_entropy, stream, in<float>(0), in<float>(1), out<float>(), input(0).rows(),
                 input(0).channels(), op.temperature);
  }
  Step operator()(const op::CrossEntropyGradient& op) {
    return later(cross_entropy_gradient, stream, in<float>(0), in<float>(1), in<float>(2),
                 out<float>(), node.rows(), node.channels(), op.temperature);
  }
  Step operator()(const op::OneHotOfMax&) {
    return later(one_hot_of_max, stream, in<float>(0), out<float>(), node.rows(), node.channels());
  }
};

// Takes `side` at the same time as `main`, on a second stream, and then waits for both.
Step together(const Device& device, const Step& main, const Step& side) {
  return [=, &device, forked = make_event(), joined = make_event()] {
    CHECK_CUDA(cudaEventRecord, forked.get(), device.stream.get());
    CHECK_CUDA(cudaStreamWaitEvent, device.side_stream.get(), forked.get(), 0);
    main();
    side();
    CHECK_CUDA(cudaEventRecord, joined.get(), device.side_stream.get());
    CHECK_CUDA(cudaStreamWaitEvent, device.stream.get(), joined.get(), 0);
  };
}

}  // namespace

std::vector<Step> make_steps(Device& device, const Lowered& lowered,
                             const std::vector<void*>& addresses, int* overflow) {
  Products products(device);
  Scratch scratch;
  const auto to_check = inputs_to_check(lowered);
  const Context beside{device.side_stream.get(), Type::kHalf, overflow};
  std::vector<Step> steps;
  for (Value value = 0; value < lowered.graph.size(); ++value) {
    StepMaker maker{lowered, addresses, products, scratch, overflow, device.stream.get(), value};
    const Step step = std::visit(maker, lowered.graph[value].op);
    std::vector<Step> checks;
    for (const Value input : to_check[value]) {
      checks.push_back(later(find_overflow, beside, addresses[input], lowered.graph[input].size()));
    }
    steps.push_back(device.cublas && !checks.empty() ? together(device, step, in_turn(checks))
                                                     : step);
  }
  return steps;
}

}  // namespace mvtta::cuda
