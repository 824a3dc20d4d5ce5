// The tiny networks against torchvision's and timm's own modules, and training against
// torch.optim.Adam.
#include <doctest/doctest.h>

#include "core/random.h"
#include "features/graphs.h"
#include "golden.h"
#include "graph/gradient.h"
#include "training/head_runner.h"

namespace mvtta::test {
namespace {

constexpr Index kBatch = 2;

Tensors expected_for(const std::string& network, const std::string& subject) {
  return golden("networks.safetensors", network + "/" + subject);
}

// Those for which PyTorch's values have been written. The other tests cover every backbone.
std::vector<Weights> golden_backbones(const std::string& array = "/layers/logits") {
  std::vector<Weights> found;
  for (const auto& entry : read_safetensors(fixture("golden/networks.safetensors")).tensors) {
    const auto end = entry.first.find(array);
    if (end != std::string::npos)
      found.push_back(seeded_weights(find_architecture(entry.first.substr(0, end), kTiny), 0));
  }
  REQUIRE(!found.empty());
  return found;
}

Tensor images(std::uint64_t seed) { return Random(seed).tensor({kBatch, 64, 64, 3}, -2, 2); }

Tensor targets(const std::vector<Index>& labels, Index classes, float weight) {
  std::vector<float> values(kBatch * classes);
  for (Index i = 0; i < kBatch; ++i) values[i * classes + labels[i]] = weight;
  return {{kBatch, classes}, values};
}

Tensor channels_first(const Tensor& x) {
  const Shape& s = x.shape();
  return s.size() == 4 ? swap_axes(x, s[1] * s[2], s[3], s) : x;
}

// A golden vector holds only these few values of its tensor.
Index sampled_position(Index i, const Tensor& whole) { return i * 7919 % whole.size(); }

void check(const std::string& name, const Tensor& actual, const Tensor& expected,
           double tolerance) {
  std::vector<float> values(actual.values().begin(), actual.values().end());
  if (expected.shape().size() == 1) {
    values.resize(expected.size());
    for (Index i = 0; i < expected.size(); ++i) values[i] = actual[sampled_position(i, actual)];
  }
  INFO(name);
  CHECK(relative_error(values, expected.values()) < tolerance);
}

// Softmax ignores the keys' bias, so its gradient is rounding noise, which Adam turns into steps.
bool is_key_bias(const std::string& name, Index position, const Tensor& tensor) {
  return name.ends_with("in_proj_bias") && position * 3 / tensor.size() == 1;
}

// How far each parameter moved. A step is small beside the parameter, so float32 rounds it
// coarsely.
void check_training(const Tensors& before, const Tensors& after, const std::vector<float>& losses,
                    Tensors expected) {
  CHECK(relative_error(losses, expected.extract("losses").mapped().values()) < 1e-6);
  CHECK(after.size() == expected.size());
  for (const auto& [name, moves] : expected) {
    std::vector<float> moved(moves.size());
    for (Index i = 0; i < moves.size(); ++i) {
      const Index at = sampled_position(i, after.at(name));
      moved[i] =
          is_key_bias(name, at, after.at(name)) ? 0 : after.at(name)[at] - before.at(name)[at];
    }
    const std::string& parameter = name;
    INFO(parameter);
    CHECK(relative_error(moved, moves.values()) < 1e-3);
  }
}

TEST_CASE("every layer of the tiny networks, and ODIN's gradient, match PyTorch") {
  for (const Weights& weights : golden_backbones()) {
    const Tensors expected = expected_for(weights.backbone(), "layers");
    const Tensors inputs = {{"image", images(1)}};
    for (const bool layers : {false, true}) {
      Session session(reference(), inspection_graph(weights, kBatch, Start::kImage, layers));
      for (const auto& [name, actual] : session.evaluate(inputs)) {
        check(name, channels_first(actual), expected.at(name), 2e-6);
      }
    }
    Session odin(reference(),
                 odin_graph(weights, checkpoint_head(weights), kBatch, Start::kImage, {}, 1));
    check("gradient", channels_first(odin.evaluate(inputs).at("gradient")), expected.at("gradient"),
          2e-6);
  }
}

TEST_CASE("the gradient of every parameter matches autograd") {
  for (const Weights& weights : golden_backbones()) {
    Graph graph;
    Builder builder(graph, weights.tensors);
    builder.trainable = [](const std::string&) { return true; };
    const Value features = append_backbone(builder, graph.constant(images(1)), weights);
    const Value logits = builder.linear(weights.family().classifier, features, 10);
    const Value loss = layer::cross_entropy(graph, logits, graph.constant(targets({3, 7}, 10, 1)));
    std::vector<Value> parameters;
    for (Value value = 0; value < graph.size(); ++value) {
      if (graph[value].is<op::Variable>()) parameters.push_back(value);
    }
    const auto gradients =
        append_gradient(graph, loss, graph.constant(Tensor::filled({kBatch}, 1)), parameters);
    for (std::size_t i = 0; i < parameters.size(); ++i)
      graph.outputs["d" + graph[parameters[i]].name] = gradients[i];

    const Tensors actual = Session(reference(), graph).evaluate({});
    const Tensors expected = expected_for(weights.backbone(), "gradients");
    CHECK(actual.size() == expected.size());
    for (const auto& [name, gradient] : expected)
      check(name, actual.at("d" + name), gradient, 1e-5);
  }
}

TEST_CASE("features from several depths, and their gradients, match PyTorch") {
  for (Weights& weights : golden_backbones("/depths/features")) {
    weights.several_depths = true;
    Tensors expected = expected_for(weights.backbone(), "depths");
    CHECK(std::ranges::equal(feature_parts(weights), expected.extract("widths").mapped().values()));
    Graph graph;
    Builder builder(graph, weights.tensors);
    builder.trainable = [](const std::string& name) { return name.starts_with("encoder.ln."); };
    std::vector<Value> targets = {append_image(graph, weights, kBatch, Start::kImage)};
    const Value row = graph.outputs["features"] = append_backbone(builder, targets[0], weights);
    for (Value value = 0; value < graph.size(); ++value) {
      if (graph[value].is<op::Variable>()) targets.push_back(value);
    }
    const Value mix = graph.constant(Random(2).tensor(graph[row].shape, -1, 1));
    const auto gradients = append_gradient(graph, row, mix, targets);
    for (std::size_t i = 0; i < targets.size(); ++i)
      graph.outputs["d" + graph[targets[i]].name] = gradients[i];

    const Tensors actual = Session(reference(), graph).evaluate({{"image", images(1)}});
    CHECK(actual.size() == expected.size());
    for (const auto& [name, values] : expected)
      check(name, channels_first(actual.at(name)), values, 2e-6);
  }
}

TEST_CASE("positions are resampled in each of the ways that PyTorch's interpolate has") {
  const Tensor positions = Random(6).tensor({1, 50, 3}, -1, 1);
  const Tensors expected = expected_for("positions", "resampled");
  const std::map<std::string, Resampling> ways = {{"plain", {}},
                                                  {"align_corners", {.align_corners = true}},
                                                  {"antialias", {.antialias = true}},
                                                  {"offset", {.offset = 0.1}}};
  for (const auto& [way, how] : ways) {
    for (const Index side : {3, 9}) {
      const std::string name = concat(way, ' ', side);
      check(name, resample_positions(positions, side, how), expected.at(name), 2e-7);
    }
  }
}

TEST_CASE("six steps of the paper's head, with dropout and a ragged batch, match PyTorch's Adam") {
  const Head head = paper_head(40, 5, 4);
  HeadTrainer trainer(reference(), head, {.seed = 5});
  std::vector<float> losses;
  for (Index step = 1; step <= 6; ++step) {
    const Tensor features = Random(19 + step).tensor({step < 6 ? 16 : 7, 40}, -1, 2);
    FeatureRows rows;
    std::vector<Index> labels;
    for (Index i = 0; i < features.shape()[0]; ++i) {
      rows.push_back(features.row(i));
      labels.push_back((i + step) % 5);
    }
    losses.push_back(static_cast<float>(trainer.train_step(rows, labels)));
  }
  check_training(head.tensors, trainer.head().tensors, losses, expected_for("head", "training"));
}

TEST_CASE("four steps of fine-tuning each tiny backbone, with BatchNorm frozen, match PyTorch") {
  for (const Weights& weights : golden_backbones()) {
    Graph graph;
    Builder builder(graph, weights.tensors);
    builder.trainable = [](const std::string&) { return true; };
    const Value features =
        append_backbone(builder, append_image(graph, weights, kBatch, Start::kImage), weights);
    append_head_training(graph, features, initial_head({feature_count(weights), 16, 3}, 0.2F, 4),
                         {.batch = kBatch, .rate = 1e-4F, .seed = 5});
    Session session(reference(), graph);
    const Tensors before = session.variables();
    std::vector<float> losses;
    for (Index step = 1; step <= 4; ++step) {
      const Tensor loss =
          session
              .evaluate({{"image", images(9 + step)},
                         {"targets", targets({step % 3, (step + 1) % 3}, 3, 1.0F / kBatch)},
                         {"step", Tensor::filled({1}, static_cast<float>(step))}})
              .at("loss");
      losses.push_back(loss[0] + loss[1]);
    }
    Tensors after = session.variables();
    std::erase_if(
        after, [](const auto& entry) { return entry.first.find(".adam_") != std::string::npos; });
    check_training(before, after, losses, expected_for(weights.backbone(), "training"));
  }
}

}  // namespace
}  // namespace mvtta::test
