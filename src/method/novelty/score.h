// Novelty: how unlike the training samples a sample is, from its distances to the classes.
//
// There are two signs of an unknown object. It may lie among the known classes but near none of
// them, which raises its doubt. Or it may lie far from them all, which raises its remoteness.
#pragma once

#include <array>
#include <span>

#include "method/samples.h"

namespace mvtta {

// Squared distances of one image, or their means over several views.
struct Distances {
  std::vector<double> to_classes;  // to the centre of each class
  double to_middle = 0;            // to the mean of those centres
  double class_spacing = 1;        // from there to a class's centre, on average
};

enum Sign { kDoubt, kRemoteness, kSignCount };
using Signs = std::array<double, kSignCount>;

// The signs after the first view, after the first two, and so on. For the mean distances d1 and d2
// to the nearest class and the next, and d0 to the middle,
//   doubt      = ((d1 - d0) + (d1 - d2)) / class_spacing
//   remoteness = ln(1 + d1).
// Between Gaussians of one covariance, a difference of squared distances is a log likelihood ratio.
// So doubt asks whether the nearest class fits better than no class, and better than its rival.
std::vector<Signs> signs_view_by_view(std::span<const Distances> views);

// What known samples show of the signs.
struct Usual {
  Signs mean = {0, 0};
  Signs deviation = {1, 1};
};

// Gives novelty one meaning, whichever views were taken and however many.
struct NoveltyScale {
  std::vector<Usual> by_view;   // of the signs of that view alone
  std::vector<Usual> by_count;  // of the signs of 1, 2, ... views, once `by_view` has been applied

  // With both signs in deviations from their means,
  //   novelty = max(doubt, -2) + max(remoteness - 1, 0).
  // Remoteness counts only where it is unusual, since a plain unknown object often lies nearer to
  // a class than its ornate members do. Doubt has a floor, so that it cannot hide any remoteness.
  double novelty(std::span<const Index> views, const Signs& signs) const;
};

// A known sample, as measured by centres that were fitted without its group.
struct HeldOutSample {
  Index group = 0;
  std::vector<Index> views;     // all that it has, in the order in which they are taken
  std::vector<Signs> alone;     // of each of those
  std::vector<Signs> together;  // from signs_view_by_view
};

NoveltyScale fit_novelty_scale(const std::vector<HeldOutSample>& samples, Index views);

// The novelty that at most a share `rate` of new known samples exceed, on average, after any
// number of views. It is infinite if the rate is 0, or if there is only one group.
double novelty_threshold(const std::vector<HeldOutSample>& samples, const NoveltyScale& scale,
                         double rate);

}  // namespace mvtta
