#include "recipes/adaptive/view_heads.h"

#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/random.h"
#include "devices/devices.h"
#include "method/split.h"
#include "recipes/adaptive/calibration.h"
#include "recipes/adaptive/matrix_scaling.h"
#include "recipes/adaptive/sections.h"
#include "recipes/uncertainty.h"
#include "training/ridge.h"

using namespace mvtta;
using doctest::Approx;

namespace {

constexpr Index kFeatures = 48;

// Features that are a class's pattern in that view, plus noise that a group has in common.
struct Clusters {
  SampleSet set;
  std::vector<std::vector<float>> values;
  Split split;

  Clusters(Index classes, Index groups_per_class, Index group_size, double signal) {
    Random random(1);
    const Tensor patterns = random.tensor({classes * 2, kFeatures}, -signal, signal);
    set = {std::vector<std::string>(classes),
           {"front", "side"},
           std::vector<std::string>(classes * groups_per_class)};
    for (Index group = 0; group < std::ssize(set.groups); ++group) {
      const Index label = group % classes;
      for (Index view = 0; view < 2; ++view) {
        const Tensor noise = random.tensor({kFeatures}, 9, 11);
        values.emplace_back();
        for (Index d = 0; d < kFeatures; ++d)
          values.back().push_back(patterns.row(2 * label + view)[d] + noise[d]);
      }
      set.samples.insert(set.samples.end(), group_size,
                         {"", label, group, {2 * group, 2 * group + 1}});
    }
    split = holdout_split(set, 0);
  }

  FeatureRows rows() const { return {values.begin(), values.end()}; }

  // Of the default view: the accuracy, and the mean probability of the answer.
  std::pair<double, double> accuracy_and_confidence(const Matrix& logits,
                                                    const Subset& samples) const {
    std::pair<double, double> sums;
    for (const Index i : samples) {
      const Probabilities p = softmax(logits[set.samples[i].images[0]]);
      sums.first += argmax(p) == set.samples[i].label;
      sums.second += p[argmax(p)];
    }
    return {sums.first / samples.size(), sums.second / samples.size()};
  }
};

}  // namespace

TEST_CASE("ridge regression reaches the solution worked out by hand") {
  // Two views, one feature, x = 1 for class 0 and -1 for class 1. By symmetry own = shared / 2, so
  // w = 3 shared / 2 minimises 2n (w - 1/2)^2 + (2/3) penalty w^2.
  const std::vector<float> plus = {1};
  const std::vector<float> minus = {-1};
  const RidgeView view = {{}, {plus, minus, plus, minus}, {0, 1, 0, 1}, {0, 0, 1, 1}, {0}};
  const RidgeProblem problem = {{view, view}, {1}, {{0, 1}}, {0.5, 0.5}, 2, 3, 1};
  const RidgeFit fit = fit_ridge(*open_backend("cpu", Precision::kStrict), problem);
  const auto solution = [](double n) { return n / (2 * n + 2); };
  CHECK(fit.weights[1][0] == Approx(solution(4)));
  CHECK(fit.weights[1][1] == Approx(-solution(4)));
  CHECK(fit.out_of_fold[0][0][0] == Approx(solution(2)));
}

TEST_CASE("classes that are solved in separate blocks each get their own solution") {
  // Each of 150 classes has a feature of its own, and an image in each of two folds. So X'X = 2,
  // and w = 2 targets / (2 + penalty). Out of fold, the scores are targets / (1 + penalty).
  constexpr Index kClasses = 150;
  std::vector<std::vector<float>> one_hot(kClasses, std::vector<float>(kClasses));
  RidgeView view = {.mean = std::vector<float>(kClasses)};
  for (Index i = 0; i < 2 * kClasses; ++i) {
    one_hot[i / 2][i / 2] = 1;
    view.rows.emplace_back(one_hot[i / 2]);
    view.labels.push_back(i / 2);
    view.folds.push_back(i % 2);
  }
  std::vector<double> prior(kClasses);
  for (Index k = 0; k < kClasses; ++k) prior[k] = 1e-4 * k;
  const RidgeProblem problem = {
      {view}, std::vector<float>(kClasses, 1), {{0, kClasses}}, prior, 2, 1, 0};
  const RidgeFit fit = fit_ridge(*open_backend("cpu", Precision::kStrict), problem);
  double worst = 0;
  double squared_error = 0;
  for (Index label = 0; label < kClasses; ++label) {
    for (Index k = 0; k < kClasses; ++k) {
      const double target = problem.target(label, k);
      worst = std::max({worst, std::abs(fit.weights[0][k * kClasses + label] - 2 * target / 3),
                        std::abs(fit.out_of_fold[0][2 * label][k] - target / 2)});
      squared_error += target * target / 4 / kClasses;
    }
  }
  CHECK(worst < 1e-5);
  CHECK(fit.steps.front().loss == Approx(squared_error));
  CHECK(fit.steps.front().validation_accuracy == 1);
}

TEST_CASE("the heads learn 100 classes from ten samples each, and know how sure to be") {
  const auto backend = open_backend("cpu", Precision::kStrict);
  const Clusters data(100, 10, 1, 0.6);
  const ViewHeads fit = train_view_heads(*backend, data.set, data.split.train_and_validation(),
                                         data.rows(), {}, data.split.train_and_validation());
  const auto [accuracy, confidence] = data.accuracy_and_confidence(
      head_logits(*backend, fit.heads[0], data.rows()), data.split.test);
  CHECK(accuracy > 0.6);
  CHECK(std::abs(confidence - accuracy) < 0.08);
  CHECK(std::abs(
            data.accuracy_and_confidence(fit.out_of_fold, data.split.train_and_validation()).first -
            accuracy) < 0.1);
}

TEST_CASE("out-of-fold logits are at chance where there are only groups to memorise") {
  const auto backend = open_backend("cpu", Precision::kStrict);
  const Clusters data(2, 30, 4, 0);
  const Subset all = all_samples(data.set);
  const ViewHeads fit = train_view_heads(*backend, data.set, all, data.rows(), {}, all);
  const auto [accuracy, confidence] = data.accuracy_and_confidence(fit.out_of_fold, all);
  CHECK(accuracy < 0.65);
  CHECK(confidence < 0.65);
}

TEST_CASE("a view that no training sample has says nothing") {
  const auto backend = open_backend("cpu", Precision::kStrict);
  Clusters data(3, 10, 1, 1);
  for (const Index i : data.split.train_and_validation()) data.set.samples[i].images[1] = kNone;
  const ViewHeads fit = train_view_heads(*backend, data.set, data.split.train_and_validation(),
                                         data.rows(), {}, data.split.train_and_validation());
  const Matrix logits = head_logits(*backend, fit.heads[1], data.rows());
  CHECK(softmax(logits[1])[0] == Approx(1.0 / 3).epsilon(0.01));
}

TEST_CASE("heads that read only the first features are those of a row that has no others") {
  const auto backend = open_backend("cpu", Precision::kStrict);
  const Clusters data(3, 10, 1, 1);
  const Subset all = all_samples(data.set);
  FeatureRows short_rows;
  for (const std::vector<float>& row : data.values)
    short_rows.emplace_back(std::span(row).first(8));
  const Matrix expected =
      head_logits(*backend, train_view_heads(*backend, data.set, all, short_rows, {}, all).heads[1],
                  short_rows);
  const Matrix logits = head_logits(
      *backend, train_view_heads(*backend, data.set, all, data.rows(), {}, all, {{0, 8}}).heads[1],
      data.rows());
  for (Index i = 0; i < std::ssize(logits.values); ++i)
    CHECK(std::abs(logits.values[i] - expected.values[i]) < 1e-2);
}

TEST_CASE("the calibrated cross-entropy is that of the best scale, whatever the scores' size") {
  // Three rows of four are right. Each target gives up 1/6, so the best probability is 2/3.
  const std::vector<double> even = {std::log(0.5), std::log(0.5)};
  const double entropy = -(2 * std::log(2.0 / 3) + std::log(1.0 / 3)) / 3;
  for (const double s : {0.01, 30.0})
    CHECK(calibrated_cross_entropy({4, 2, {s, 0, s, 0, s, 0, s, 0}}, {0, 0, 0, 1}, even) ==
          Approx(entropy));
}

TEST_CASE("a ViT's depth gives two sections, and a ResNet's stage one") {
  const std::vector<Section> vit = sections_of(std::vector<Index>(20, 10));
  REQUIRE(vit.size() == 8);
  for (Index depth = 0; depth < 4; ++depth) {
    CHECK((vit[2 * depth].first == 50 * depth && vit[2 * depth].width == 30));
    CHECK((vit[2 * depth + 1].first == 50 * depth + 30 && vit[2 * depth + 1].width == 20));
  }
  const std::vector<Section> resnet = sections_of({8, 4, 2, 1});
  REQUIRE(resnet.size() == 4);
  CHECK((resnet[2].first == 12 && resnet[2].width == 2));
}

TEST_CASE("each section's share is in proportion to its precision, and is never negative") {
  // A score of +-1 with normal noise of deviation s has the log-odds 2 score / s^2. So for the
  // deviations 1 and 2 the shares are 4 to 1. The third section points to the wrong class.
  Random random(1);
  const auto normal = [&] {
    const Tensor twelve = random.tensor({12}, -0.5, 0.5);
    return std::accumulate(twelve.values().begin(), twelve.values().end(), 0.0);
  };
  HeldOut held_out = {std::vector(3, Matrix::zeros(0, 2)), {}, {std::log(0.5), std::log(0.5)}};
  for (Index i = 0; i < 20000; ++i) {
    const double sign = i % 2 == 0 ? 1 : -1;
    held_out.labels.push_back(i % 2);
    held_out.scores[0].append(std::vector{sign + normal(), 0.0});
    held_out.scores[1].append(std::vector{sign + 2 * normal(), 0.0});
    held_out.scores[2].append(std::vector{-sign / 2 + normal(), 0.0});
  }
  const std::vector<double> shares = judge_sections(held_out).shares;
  CHECK(std::abs(shares[0] - 0.8) < 0.02);
  CHECK(std::abs(shares[1] - 0.2) < 0.02);
  CHECK(shares[2] == 0);
}

TEST_CASE("a section of noise, or one that never varies, does not spoil the heads") {
  const auto backend = open_backend("cpu", Precision::kStrict);
  Clusters data(4, 40, 1, 0.25);
  const Subset train = data.split.train_and_validation();
  const auto answers = [&](const std::vector<Section>& sections) {
    const ViewHeads fit =
        train_view_heads(*backend, data.set, train, data.rows(), {}, train, sections);
    return data.accuracy_and_confidence(head_logits(*backend, fit.heads[0], data.rows()),
                                        data.split.test);
  };
  const auto [accuracy, confidence] = answers({});
  Random random(2);
  for (std::vector<float>& row : data.values) {
    const Tensor noise = random.tensor({500}, -1, 1);
    row.insert(row.begin(), noise.values().begin(), noise.values().end());
    row.push_back(1);
  }
  const auto apart = answers({{0, 500}, {500, kFeatures}, {500 + kFeatures, 1}});
  CHECK(std::abs(apart.first - accuracy) < 0.1);
  CHECK(std::abs(apart.second - confidence) < 0.05);
  CHECK(answers({}).second < confidence - 0.1);  // as one section, the noise drowns the rest
}

TEST_CASE("given enough rows, matrix scaling gives each kind of score its share of right answers") {
  // The scores (1, 0) are right 9 times in 10, and (0, 1) only 5 times. One scale cannot say both.
  Matrix scores = Matrix::zeros(0, 2);
  std::vector<Index> labels;
  for (Index i = 0; i < 5000; ++i) {
    scores.append(std::vector{1.0, 0.0});
    scores.append(std::vector{0.0, 1.0});
    labels.insert(labels.end(), {i % 10 == 0, i % 2});
  }
  const std::vector<double> even = {std::log(0.5), std::log(0.5)};
  const MatrixScaling scaling = fit_matrix_scaling(scores, labels, even, 2);
  CHECK(std::abs(softmax(scaled_logits(scaling(scores[0]), 2, even))[0] - 0.9) < 0.01);
  CHECK(std::abs(softmax(scaled_logits(scaling(scores[1]), 2, even))[1] - 0.5) < 0.01);
  CHECK(fit_matrix_scaling(Matrix::zeros(0, 2), {}, even, 2)(scores[0]) == std::vector{1.0, 0.0});
}

TEST_CASE("among many classes and few samples, out-of-fold answers on pure noise stay at chance") {
  const Clusters data(40, 5, 1, 0);
  const Subset all = all_samples(data.set);
  const ViewHeads fit = train_view_heads(*open_backend("cpu", Precision::kStrict), data.set, all,
                                         data.rows(), {}, all);
  const auto [accuracy, confidence] = data.accuracy_and_confidence(fit.out_of_fold, all);
  CHECK(accuracy < 0.07);
  CHECK(confidence < 0.07);
}
