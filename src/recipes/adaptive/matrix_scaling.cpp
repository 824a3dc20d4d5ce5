#include "recipes/adaptive/matrix_scaling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "method/probability.h"
#include "recipes/adaptive/calibration.h"

namespace mvtta {
namespace {

// How far we expect an entry of the matrix to be from the identity's, and an offset, as a logit,
// from 0.
constexpr double kMatrixDeviation = 0.1;
constexpr double kOffsetDeviation = 0.5;

constexpr Index kMostSteps = 40;
constexpr double kFirstLength = 1e-3;
constexpr double kFlatEnough = 1e-2;  // the squared length of the gradient

// What is fitted: each change in units of its deviation, the matrix's first and then the offsets'.
using Changes = std::vector<double>;  // [classes * classes + classes]

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

struct Point {
  Changes changes;
  Changes gradient;
  double loss = 0;
};

// The summed cross-entropy of softmax(scale * (matrix s + offset) + ln prior), plus |changes|^2
// / 2.
struct Objective {
  const Matrix& scores;
  const std::vector<Index>& labels;
  std::span<const double> log_prior;
  double scale;

  MatrixScaling scaling(const Changes& changes) const {
    const Index classes = scores.columns;
    MatrixScaling result = {Matrix::zeros(classes, classes), std::vector<double>(classes)};
    for (Index k = 0; k < classes; ++k) {
      for (Index j = 0; j < classes; ++j)
        result.matrix[k][j] = (k == j) + kMatrixDeviation * changes[k * classes + j];
      result.offset[k] = kOffsetDeviation / scale * changes[classes * classes + k];
    }
    return result;
  }

  Point at(const Changes& changes) const {
    const Index classes = scores.columns;
    const MatrixScaling scaled = scaling(changes);
    Point point = {changes, changes, dot(changes, changes) / 2};
    for (Index row = 0; row < scores.rows; ++row) {
      const Logits s = scores[row];
      const std::vector<double> log_p = log_softmax(scaled_logits(scaled(s), scale, log_prior));
      point.loss -= log_p[labels[row]];
      for (Index k = 0; k < classes; ++k) {
        const double error = std::exp(log_p[k]) - (k == labels[row]);
        const double factor = kMatrixDeviation * scale * error;
        for (Index j = 0; j < classes; ++j) point.gradient[k * classes + j] += factor * s[j];
        point.gradient[classes * classes + k] += kOffsetDeviation * error;
      }
    }
    return point;
  }
};

}  // namespace

std::vector<double> MatrixScaling::operator()(std::span<const double> scores) const {
  std::vector<double> result = offset;
  for (Index k = 0; k < matrix.rows; ++k) result[k] += dot(matrix[k], scores);
  return result;
}

// Gradient descent. Each step's length is 1 / the curvature along the step before, as Barzilai and
// Borwein proposed. A step that raises the loss is tried again at half the length.
MatrixScaling fit_matrix_scaling(const Matrix& scores, const std::vector<Index>& labels,
                                 std::span<const double> log_prior, double scale) {
  const Objective objective = {scores, labels, log_prior, scale};
  Point point = objective.at(Changes((scores.columns + 1) * scores.columns));
  double length = kFirstLength;
  for (Index step = 0; step < kMostSteps; ++step) {
    const double steepness = dot(point.gradient, point.gradient);
    if (steepness < kFlatEnough) break;
    Changes moved = point.changes;
    for (Index i = 0; i < std::ssize(moved); ++i) moved[i] -= length * point.gradient[i];
    const Point next = objective.at(moved);
    if (next.loss < point.loss) {
      length *= steepness / (steepness - dot(point.gradient, next.gradient));
      point = next;
    } else {
      length /= 2;
    }
  }
  return objective.scaling(point.changes);
}

}  // namespace mvtta
