// Ridge regression shrinks some classes' scores more than others', and lets similar classes share
// theirs. One scale cannot undo that. Matrix scaling can: it is a small logistic regression from
// the scores to the labels, which is held close to changing nothing.
#pragma once

#include "method/matrix.h"

namespace mvtta {

// Turns scores s [classes] into matrix s + offset.
struct MatrixScaling {
  Matrix matrix;  // [classes, classes]
  std::vector<double> offset;

  std::vector<double> operator()(std::span<const double> scores) const;
};

// For scores [rows, classes] that did not see their labels, and that `scale` roughly calibrates.
// With no rows, the result changes nothing.
MatrixScaling fit_matrix_scaling(const Matrix& scores, const std::vector<Index>& labels,
                                 std::span<const double> log_prior, double scale);

}  // namespace mvtta
