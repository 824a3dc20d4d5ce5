#include "recipes/adaptive/sections.h"

#include <algorithm>
#include <numeric>

#include "method/probability.h"
#include "recipes/adaptive/calibration.h"

namespace mvtta {
namespace {

constexpr Index kMostSections = 8;
constexpr Index kNewtonSteps = 3;
constexpr Index kSweeps = 200;

// The loss has the term kPull / 2 * (weight - 1)^2 for each section, so that where the images are
// few the sections count nearly alike.
constexpr double kPull = 2;

// The loss near some weights, to second order.
struct Quadratic {
  std::vector<double> slope;  // [sections]
  Matrix curvature;           // [sections, sections]
};

// For the summed cross-entropy of p = softmax(scale * sum of weights[j] s_j + ln prior), where s_j
// are the scores of section j. With means and covariances over the classes under p, an image adds
//   to slope[j]:         scale * (mean of s_j - s_j[label])
//   to curvature[i][j]:  scale^2 * covariance of s_i and s_j
Quadratic expand(const HeldOut& held_out, const std::vector<double>& weights, double scale) {
  const Index sections = std::ssize(weights);
  Quadratic loss = {std::vector<double>(sections), Matrix::zeros(sections, sections)};
  const Matrix sums = mixed(held_out.scores, weights);
  Matrix centred = Matrix::zeros(sections, sums.columns);
  for (Index row = 0; row < sums.rows; ++row) {
    const Probabilities p = softmax(scaled_logits(sums[row], scale, held_out.log_prior));
    for (Index i = 0; i < sections; ++i) {
      const Logits s = held_out.scores[i][row];
      const double mean = std::inner_product(p.begin(), p.end(), s.begin(), 0.0);
      for (Index k = 0; k < sums.columns; ++k) centred[i][k] = scale * (s[k] - mean);
      loss.slope[i] -= centred[i][held_out.labels[row]];
      for (Index j = 0; j <= i; ++j) {
        double covariance = 0;
        for (Index k = 0; k < sums.columns; ++k) covariance += p[k] * centred[i][k] * centred[j][k];
        loss.curvature[j][i] = loss.curvature[i][j] += covariance;
      }
    }
  }
  for (Index i = 0; i < sections; ++i) {
    loss.slope[i] += kPull * (weights[i] - 1);
    loss.curvature[i][i] += kPull;
  }
  return loss;
}

// Moves to the quadratic's least value among weights that are not negative, one weight at a time.
void descend(Quadratic loss, std::vector<double>& weights) {
  for (Index sweep = 0; sweep < kSweeps; ++sweep) {
    for (Index i = 0; i < std::ssize(weights); ++i) {
      const double move = std::max(-loss.slope[i] / loss.curvature[i][i], -weights[i]);
      weights[i] += move;
      for (Index j = 0; j < std::ssize(weights); ++j) loss.slope[j] += move * loss.curvature[i][j];
    }
  }
}

// Newton's method, from equal weights at their best scale.
std::vector<double> fit_shares(const HeldOut& held_out) {
  std::vector<double> weights(held_out.scores.size(), 1);
  if (weights.size() == 1) return weights;
  const double scale =
      fit_scale(mixed(held_out.scores, weights), held_out.labels, held_out.log_prior);
  for (Index step = 0; step < kNewtonSteps; ++step)
    descend(expand(held_out, weights, scale), weights);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight = total > 0 ? weight / total : 1.0 / weights.size();
  return weights;
}

}  // namespace

std::vector<Section> sections_of(const std::vector<Index>& parts) {
  std::vector<Section> sections(std::min(kMostSections, std::ssize(parts)));
  for (Index i = 0; i < std::ssize(parts); ++i)
    sections[i * sections.size() / parts.size()].width += parts[i];
  for (Index i = 1; i < std::ssize(sections); ++i)
    sections[i].first = sections[i - 1].first + sections[i - 1].width;
  return sections;
}

Verdict judge_sections(const HeldOut& held_out) {
  const std::vector<double> shares = fit_shares(held_out);
  return {shares, calibrated_cross_entropy(mixed(held_out.scores, shares), held_out.labels,
                                           held_out.log_prior)};
}

}  // namespace mvtta
