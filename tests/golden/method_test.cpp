// The metrics, both stages and preprocessing, against PyTorch, torchvision and Pillow.
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "core/random.h"
#include "features/network.h"
#include "formats/sha256.h"
#include "golden.h"
#include "images/preprocess.h"
#include "method/metrics.h"
#include "recipes/paper.h"
#include "training/head_runner.h"

namespace mvtta::test {
namespace {

using Json = nlohmann::json;

Json expected_for(const char* subject) {
  return Json::parse(read_file(fixture("golden/method.json"))).at(subject);
}

bool near(double actual, double expected, double tolerance) {
  return std::abs(actual - expected) <= tolerance * std::abs(expected);
}

std::vector<std::uint8_t> random_pixels(std::uint64_t seed, Index count) {
  const Tensor values = Random(seed).tensor({count}, 0, 256);
  return {values.values().begin(), values.values().end()};
}

Head decisive_head() {
  Head head = paper_head(128, 5, 6);
  for (auto& [name, tensor] : head.tensors) {
    std::vector<float> values(tensor.values().begin(), tensor.values().end());
    for (float& value : values) value *= 2;
    tensor = {tensor.shape(), values};
  }
  return head;
}

TEST_CASE("the six metrics, through a backbone and a head, match autograd") {
  constexpr Index kImageBytes = 64 * 64 * 3;
  const auto pixels = random_pixels(7, 3 * kImageBytes);
  const ImageStream images = {3, [&](Index i, std::span<std::uint8_t> image) {
                                std::copy_n(&pixels[i * kImageBytes], kImageBytes, image.begin());
                              }};
  const Json expected = expected_for("metrics");
  const Head head = decisive_head();
  Network network(reference(), seeded_weights(parse_backbone("resnet50"), true, 0));
  Index checked = 0;
  network.features(images, [&](Index i, std::span<const float> features) {
    std::vector<double> z;
    std::vector<double> h;
    std::vector<double> passes;
    HeadRunner(reference(), head).run({features}, [&](auto logits, auto last_input) {
      z = widen(logits);
      h = widen(last_input);
    });
    HeadRunner(reference(), head).run_with_dropout({features}, 10, 8, [&](auto row) {
      passes = widen(row);
    });
    CHECK(near(entropy(z), expected[i]["entropy"], 1e-5));
    CHECK(near(nll(z), expected[i]["nll"], 1e-5));
    CHECK(near(brier(z), expected[i]["brier"], 1e-5));
    CHECK(near(gradnorm(z, h), expected[i]["gradnorm"], 1e-5));
    CHECK(near(mc_dropout(passes, 5), expected[i]["mcd"], 1e-5));
    ++checked;
  });
  network.odin_logits(images, head, {}, [&](Index i, std::span<const float> nudged) {
    // The nudge changes the score very little, so it is that change which is compared.
    const double unperturbed = expected[i]["odin_unperturbed"];
    CHECK(near(odin(widen(nudged), 1000) - unperturbed,
               expected[i]["odin"].get<double>() - unperturbed, 1e-3));
    ++checked;
  });
  CHECK(checked == 6);
}

TEST_CASE("both stages, the sweep and the baselines match an implementation in PyTorch") {
  SampleSet set = {{"a", "b", "c", "d"}, {"front", "left", "right", "top"}};
  Matrix logits = {600, 4, widen(Random(9).tensor({600, 4}, -2, 2).values())};
  std::vector<double> uncertainty;
  Split split;
  for (Index i = 0; i < 150; ++i) {
    const Index label = i % 4;
    set.groups.push_back(concat(i));
    set.samples.push_back({concat(i), label, i, {4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3}});
    (i < 90 ? split.train : i < 120 ? split.validation : split.test).push_back(i);
    for (Index view = 0; view < 4; ++view) {
      logits[4 * i + view][label] += view == label % 3 + 1 ? 3 : 1.5;
      uncertainty.push_back(entropy(logits[4 * i + view]));
    }
  }
  const Outputs outputs = {set, logits, {{"entropy", uncertainty}}};
  const Settings settings = {.metrics = {"entropy"}, .metric = "entropy"};
  const Evaluation found =
      evaluate_on_test_samples(outputs, split, select_views(outputs, split, settings));

  const Json expected = expected_for("stages");
  const auto matches = [](double tau, Score actual, const Json& point) {
    return near(tau, point["tau"], 1e-12) && near(actual.accuracy, point["accuracy"], 1e-12) &&
           near(actual.mean_views, point["mean_views"], 1e-12);
  };
  const GateResult& gate = found.gates.at(0);
  CHECK(gate.votes == expected["votes"].get<Votes>());
  CHECK(matches(gate.tau, score(set, found.policy("entropy").decisions), expected["entropy"]));
  for (Index i = 0; i < 11; ++i) {
    const SweepPoint& point = gate.test_sweep.at(i);
    CHECK(matches(point.tau, {point.accuracy, point.mean_views}, expected["test_sweep"][i]));
  }
  for (const char* name : {"single_view", "random_view", "all_views"}) {
    CHECK(near(score(set, found.policy(name).decisions).accuracy, expected["baselines"][name],
               1e-12));
  }
}

TEST_CASE("preprocessing gives torchvision's bytes") {
  for (const Json& expected : expected_for("preprocessing")) {
    Image image = {expected["width"], expected["height"]};
    image.pixels = random_pixels(image.width, image.width * image.height * 3);
    std::vector<std::uint8_t> crop(224 * 224 * 3);
    preprocess(encode_png(image), {}, crop);
    INFO(expected.dump());
    CHECK(sha256(bytes_of<std::uint8_t>(crop)) == expected["sha256"].get<std::string>());
  }
}

}  // namespace
}  // namespace mvtta::test
