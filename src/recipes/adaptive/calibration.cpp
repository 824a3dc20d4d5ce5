#include "recipes/adaptive/calibration.h"

#include <cmath>

#include "method/probability.h"

namespace mvtta {
namespace {

// The probability that a row should give a class. As in Platt scaling, the label gets a little less
// than all of it, so that the scale stays finite where no row is wrong.
double target(const Matrix& scores, bool is_label) {
  const double doubt = 1.0 / (scores.rows + 2);
  return is_label ? 1 - doubt : doubt / (scores.columns - 1);
}

// The slope of the cross-entropy with respect to the scale.
double slope(const Matrix& scores, const std::vector<Index>& labels,
             std::span<const double> log_prior, double scale) {
  double sum = 0;
  for (Index i = 0; i < scores.rows; ++i) {
    const Probabilities p = softmax(scaled_logits(scores[i], scale, log_prior));
    for (Index k = 0; k < scores.columns; ++k)
      sum += (p[k] - target(scores, k == labels[i])) * scores[i][k];
  }
  return sum;
}

}  // namespace

std::vector<double> log_prior(const SampleSet& set, const Subset& samples) {
  std::vector<double> counts(set.class_count(), 1);
  for (const Index sample : samples) ++counts[set.samples[sample].label];
  for (double& count : counts) count = std::log(count / (samples.size() + counts.size()));
  return counts;
}

std::vector<double> scaled_logits(std::span<const double> scores, double scale,
                                  std::span<const double> log_prior) {
  std::vector<double> z(scores.size());
  for (Index k = 0; k < std::ssize(z); ++k) z[k] = scale * scores[k] + log_prior[k];
  return z;
}

// The cross-entropy is convex in the scale, so bisection finds where its slope is zero.
double fit_scale(const Matrix& scores, const std::vector<Index>& labels,
                 std::span<const double> log_prior) {
  double low = 1e-3;
  double high = 1e3;
  while (high > 1.001 * low) {
    const double middle = std::sqrt(low * high);
    (slope(scores, labels, log_prior, middle) >= 0 ? high : low) = middle;
  }
  return low;
}

double calibrated_cross_entropy(const Matrix& scores, const std::vector<Index>& labels,
                                std::span<const double> log_prior) {
  const double scale = fit_scale(scores, labels, log_prior);
  double mean = 0;
  for (Index i = 0; i < scores.rows; ++i) {
    const std::vector<double> log_p = log_softmax(scaled_logits(scores[i], scale, log_prior));
    for (Index k = 0; k < scores.columns; ++k)
      mean -= target(scores, k == labels[i]) * log_p[k] / scores.rows;
  }
  return mean;
}

}  // namespace mvtta
