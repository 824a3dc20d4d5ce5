#include "recipes/adaptive/view_heads.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/threads.h"
#include "method/split.h"
#include "recipes/adaptive/calibration.h"
#include "recipes/adaptive/constants.h"
#include "recipes/adaptive/matrix_scaling.h"
#include "recipes/adaptive/sections.h"

namespace mvtta {
namespace {

constexpr Index kFolds = 5;
constexpr Index kMostScaledImages = 8192;  // that one matrix scaling is fitted on

std::vector<Subset> inner_folds(const SampleSet& set, const Subset& samples, std::uint64_t seed) {
  const Index folds = std::min(kFolds, count_groups(set, samples));
  return stratified_group_split(set, samples, std::vector<Index>(folds, 1), seed);
}

RidgeView images_of_view(const SampleSet& set, const std::vector<Subset>& folds,
                         const FeatureRows& features, Index view) {
  RidgeView result;
  for (Index fold = 0; fold < std::ssize(folds); ++fold) {
    for (const Index i : folds[fold]) {
      const Sample& sample = set.samples[i];
      if (!sample.has(view)) continue;
      result.images.push_back(sample.images[view]);
      result.rows.push_back(features[sample.images[view]]);
      result.labels.push_back(sample.label);
      result.folds.push_back(fold);
    }
  }
  return result;
}

// One more row, `borrowed`, is counted, so that a view with few images or none has a sane mean.
std::vector<float> mean_row(const FeatureRows& rows, std::span<const float> borrowed) {
  std::vector<double> sum = widen(borrowed);
  for (const FeatureRow& stored : rows) {
    const std::vector<float> row = stored.values();
    for (Index d = 0; d < std::ssize(sum); ++d) sum[d] += row[d];
  }
  for (double& value : sum) value /= rows.size() + 1;
  return {sum.begin(), sum.end()};
}

// Divides each feature by its deviation plus the mean deviation, so that a nearly dead feature is
// not blown up, and then gives the rows' section a mean squared length of 1.
std::vector<float> feature_scales(const std::vector<RidgeView>& views, Section section) {
  std::vector<double> deviation(section.width);
  std::vector<float> row(section.width);
  double count = 0;
  for (const RidgeView& view : views) {
    for (const FeatureRow& stored : view.rows) {
      stored.copy_part(section.first, row);
      for (Index d = 0; d < section.width; ++d)
        deviation[d] += std::pow(row[d] - view.mean[section.first + d], 2);
    }
    count += view.rows.size();
  }
  for (double& value : deviation) value = std::sqrt(value / count);
  const double typical =
      std::accumulate(deviation.begin(), deviation.end(), 0.0) / deviation.size();
  if (!std::isfinite(typical)) fail("the network's features are not finite: check the weights");
  if (typical == 0) return std::vector<float>(section.width);
  double squared_length = 0;
  for (const double value : deviation) squared_length += std::pow(value / (value + typical), 2);
  std::vector<float> scale;
  scale.reserve(deviation.size());
  for (const double value : deviation)
    scale.push_back(1 / (value + typical) / std::sqrt(squared_length));
  return scale;
}

void standardise(RidgeProblem& problem) {
  FeatureRows all;
  for (const RidgeView& view : problem.views) append(all, view.rows);
  const std::vector<float> overall = mean_row({all.begin() + 1, all.end()}, all.front().values());
  for (RidgeView& view : problem.views) view.mean = mean_row(view.rows, overall);
  problem.scale.resize(overall.size());
  if (problem.sections.empty()) problem.sections = {{0, std::ssize(overall)}};
  for (const Section section : problem.sections)
    std::ranges::copy(feature_scales(problem.views, section), &problem.scale[section.first]);
  if (std::ranges::max(problem.scale) == 0) fail("all training images have the same features");
}

// The scale of a view's scores, fitted on the images that are `marked`.
double calibrate(const Matrix& scores, const RidgeView& view, const std::vector<bool>& marked,
                 const std::vector<double>& log_prior) {
  Matrix kept = Matrix::zeros(0, scores.columns);
  std::vector<Index> labels;
  for (Index row = 0; row < scores.rows; ++row) {
    if (!marked[view.images[row]]) continue;
    kept.append(scores[row]);
    labels.push_back(view.labels[row]);
  }
  return fit_scale(kept, labels, log_prior);
}

// Fitted on evenly spaced images, of every view, that are `marked` and are not in that fold.
MatrixScaling scaling_without(Index fold, const RidgeProblem& problem, const RidgeFit& fit,
                              const std::vector<bool>& marked, const std::vector<double>& log_prior,
                              double scale) {
  std::vector<std::pair<Logits, Index>> images;
  for (Index v = 0; v < std::ssize(problem.views); ++v) {
    const RidgeView& view = problem.views[v];
    for (Index row = 0; row < std::ssize(view.rows); ++row) {
      if (marked[view.images[row]] && view.folds[row] != fold)
        images.emplace_back(fit.out_of_fold[v][row], view.labels[row]);
    }
  }
  const Index count = std::min(kMostScaledImages, std::ssize(images));
  Matrix scores = Matrix::zeros(0, std::ssize(log_prior));
  std::vector<Index> labels;
  for (Index i = 0; i < count; ++i) {
    const auto& [row, label] = images[i * images.size() / count];
    scores.append(row);
    labels.push_back(label);
  }
  return fit_matrix_scaling(scores, labels, log_prior, scale);
}

// matrix [classes, classes] times weights [classes, features]
std::vector<float> product(const Matrix& matrix, const std::vector<float>& weights) {
  const Index features = std::ssize(weights) / matrix.rows;
  std::vector<float> result(weights.size());
  parallel_for(matrix.rows, [&](Index k) {
    for (Index j = 0; j < matrix.columns; ++j) {
      for (Index d = 0; d < features; ++d)
        result[k * features + d] += matrix[k][j] * weights[j * features + d];
    }
  });
  return result;
}

// Puts the fit through matrix scaling, and returns the offset that its scores now need. Each fold's
// scores get a scaling that was fitted without them, so they are still out of fold.
std::vector<double> scale_by_matrix(const RidgeProblem& problem, RidgeFit& fit,
                                    const std::vector<bool>& marked,
                                    const std::vector<double>& log_prior) {
  const double scale =
      calibrate(fit.out_of_fold[kDefaultView], problem.views[kDefaultView], marked, log_prior);
  std::vector<MatrixScaling> scalings(problem.folds + 1);  // the last leaves nothing out
  parallel_for(std::ssize(scalings), [&](Index fold) {
    scalings[fold] = scaling_without(fold, problem, fit, marked, log_prior, scale);
  });
  for (Index view = 0; view < std::ssize(problem.views); ++view) {
    Matrix& scores = fit.out_of_fold[view];
    for (Index row = 0; row < scores.rows; ++row)
      std::ranges::copy(scalings[problem.views[view].folds[row]](scores[row]), scores[row].begin());
    fit.weights[view] = product(scalings.back().matrix, fit.weights[view]);
  }
  return scalings.back().offset;
}

// Folds the standardising and the calibration into one layer on plain features x:
//   logits = score_scale * weights ((x - mean) * scale) + bias, for weights [classes, features].
Head linear_head(std::vector<float> weights, const std::vector<float>& mean,
                 const std::vector<float>& scale, double score_scale, std::vector<double> bias) {
  const Index classes = std::ssize(bias);
  const Index features = std::ssize(mean);
  for (Index k = 0; k < classes; ++k) {
    for (Index d = 0; d < features; ++d) {
      float& weight = weights[k * features + d];
      weight = score_scale * weight * scale[d];
      bias[k] -= static_cast<double>(weight) * mean[d];
    }
  }
  return {{{"head.0.weight", Tensor({classes, features}, std::move(weights))},
           {"head.0.bias", Tensor({classes}, {bias.begin(), bias.end()})}}};
}

}  // namespace

ViewHeads train_view_heads(Backend& backend, const SampleSet& set, const Subset& samples,
                           const FeatureRows& features, const Settings& settings,
                           const Subset& calibration_samples, std::vector<Section> sections) {
  const std::vector<Subset> folds = inner_folds(set, samples, settings.seed);
  const std::vector<double> prior = log_prior(set, samples);
  const Constants constants = constants_of(settings);
  RidgeProblem problem = {.sections = std::move(sections),
                          .prior = softmax(prior),
                          .folds = std::ssize(folds),
                          .penalty = constants.penalty,
                          .own_share = settings.uses("view-heads") ? constants.own_share : 0,
                          .patience = constants.patience};
  if (constants.stops_by_cross_entropy) problem.judge = judge_sections;
  for (Index view = 0; view < set.view_count(); ++view)
    problem.views.push_back(images_of_view(set, folds, features, view));
  standardise(problem);
  RidgeFit fit = fit_ridge(backend, problem);

  std::vector<bool> marked(features.size());
  for (const Index image : every_view(set, calibration_samples).images) marked[image] = true;
  std::vector<double> offset(set.class_count());
  if (settings.uses("matrix-scaling") && set.class_count() <= constants.most_classes_scaled)
    offset = scale_by_matrix(problem, fit, marked, prior);
  // One scale serves every view: ridge regression already shrinks the scores of a poor one.
  const double scale =
      calibrate(fit.out_of_fold[kDefaultView], problem.views[kDefaultView], marked, prior);
  ViewHeads result = {{}, Matrix::zeros(std::ssize(features), set.class_count()), fit.steps};
  for (Index view = 0; view < set.view_count(); ++view) {
    const Matrix& scores = fit.out_of_fold[view];
    // A view that was never seen says nothing.
    const double score_scale = scores.rows > 0 ? scale : 0;
    result.heads.push_back(linear_head(std::move(fit.weights[view]), problem.views[view].mean,
                                       problem.scale, score_scale,
                                       scaled_logits(offset, score_scale, prior)));
    for (Index row = 0; row < scores.rows; ++row) {
      std::ranges::copy(scaled_logits(scores[row], score_scale, prior),
                        result.out_of_fold[problem.views[view].images[row]].begin());
    }
  }
  return result;
}

}  // namespace mvtta
