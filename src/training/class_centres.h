// Where each class lies among the features, and how far an image is from each.
//
// Each class, in each view, is taken as a Gaussian about its centre, and all share one covariance.
// The distance is Mahalanobis's: the plain one, after a whitening that makes that covariance 1.
#pragma once

#include "core/tensor.h"
#include "features/feature_row.h"
#include "method/novelty/score.h"

namespace mvtta {

// Standardises a row and shortens it, so that the covariance has a bounded size. Feature j of a
// part is added, with a random sign, to number j mod that part's width. That is a count sketch,
// which keeps distances nearly as they were.
//
// A backbone's plain features say most of what an object is. So they are a part of their own, and
// those of all other depths share a narrower one.
struct Shortening {
  static constexpr Index kPlainWidth = 512;
  static constexpr Index kOtherWidth = 256;

  Tensor shift;  // [features], as is the scale, which includes the signs
  Tensor scale;
  Index plain = 0;  // so many of the first features are the plain ones

  Index plain_width() const { return std::min(kPlainWidth, plain); }
  Index other_width() const { return std::min(kOtherWidth, shift.size() - plain); }
  Index width() const { return plain_width() + other_width(); }
  std::vector<float> operator()(const FeatureRow& row) const;
};

Shortening fit_shortening(const FeatureRows& rows, Index plain, std::uint64_t seed);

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
