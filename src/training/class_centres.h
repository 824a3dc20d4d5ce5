// Where each class lies among the features, and how far an image is from each.
//
// Each class, in each view, is taken as a Gaussian about its centre, and all share one covariance.
// The distance is Mahalanobis's: the plain one, after a whitening that makes that covariance 1.
#pragma once

#include "core/tensor.h"
#include "features/feature_row.h"
#include "method/novelty/score.h"

namespace mvtta {

// Standardises a row's first features, and shortens them to at most kWidth numbers. Feature j is
// added, with a random sign, to number j mod kWidth. That is a count sketch: it keeps distances
// nearly as they were, and the covariance then has a bounded size.
struct Shortening {
  static constexpr Index kWidth = 512;

  Tensor shift;  // [features], as is the scale, which includes the signs
  Tensor scale;

  Index width() const { return std::min(kWidth, shift.size()); }
  std::vector<float> operator()(const FeatureRow& row) const;
};

Shortening fit_shortening(const FeatureRows& rows, Index features, std::uint64_t seed);

struct ClassCentres {
  Shortening shortening;
  Tensor factor;   // L [width, width], lower triangular, where L L' is the covariance
  Tensor middles;  // [views, width]: the mean of the classes' centres
  Tensor centres;  // [views, classes, width], from the middle and whitened
  Tensor spacing;  // [1]: their mean squared length

  Distances distances(Index view, const FeatureRow& row) const;
};

struct LabelledView {
  FeatureRow row;
  Index label = 0;
  Index view = 0;
};

// Only the classes that occur get a centre, in no stated order. The covariance is that of the first
// few thousand images, so they should come in a random order.
ClassCentres fit_class_centres(std::vector<LabelledView> images, Index views,
                               const Shortening& shortening);

}  // namespace mvtta
