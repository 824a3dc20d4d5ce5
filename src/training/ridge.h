// Ridge regression from the features of every view onto the labels, stopped early.
//
// For the standardised features x [features] of an image of view v, the scores [classes] are
//   s = (shared + own_share * own[v]) x,
// and the weights, each [classes, features], minimise
//   the sum over the images of |s - target|^2  +  penalty * (|shared|^2 + sum of |own[v]|^2).
// So each view learns from the images of all views, and still has room for what it alone shows.
//
// Cross-validation decides when to stop. There is one more fit for each fold of the groups, made
// without that fold and solved in the same matrix products. So each image gets an out-of-fold
// score, from weights that never saw its group.
//
// A row may be cut into sections, such as the features of each depth. Each section is then a
// regression of its own. They take their steps together, and the result is a weighted mean of them.
//
// Each class is a regression of its own, so many classes are solved a block at a time. The solver's
// memory then does not grow with their number.
#pragma once

#include "method/evaluation/results.h"
#include "training/head_runner.h"

namespace mvtta {

// The training images of one view.
struct RidgeView {
  std::vector<Index> images;  // their numbers
  FeatureRows rows;
  std::vector<Index> labels;
  std::vector<Index> folds;  // the fold of each image
  std::vector<float> mean;   // a row is used as (row - mean) * scale
};

// Some neighbouring features of a row.
struct Section {
  Index first = 0;
  Index width = 0;
};

// Out-of-fold scores and their labels.
struct HeldOut {
  std::vector<Matrix> scores;  // for each section, [rows, classes]
  std::vector<Index> labels;
  std::vector<double> log_prior;  // [classes]
};

// How well the sections' scores do together.
struct Verdict {
  std::vector<double> shares = {1};  // of each section in the mean
  double loss = 0;
};

struct RidgeProblem {
  std::vector<RidgeView> views;
  std::vector<float> scale;       // [features], the same for every view
  std::vector<Section> sections;  // a feature that is in none gets no weight
  std::vector<double> prior;      // the target is a one-hot label minus this
  Index folds = 0;
  double penalty = 0;    // on the squared weights, against the summed squared error
  double own_share = 0;  // how much a view's own weights count beside the shared ones

  // Called after each step. If it is null, there must be one section, whose squared error is the
  // loss. The solver stops after `patience` steps without a gain.
  Verdict (*judge)(const HeldOut&) = nullptr;
  Index patience = 3;

  double target(Index label, Index k) const { return (k == label) - prior[k]; }
};

struct RidgeFit {
  std::vector<std::vector<float>> weights;  // for each view, [classes, features]
  std::vector<Matrix> out_of_fold;          // for each view, [its rows, classes]
  std::vector<Epoch> steps;                 // the out-of-fold squared error and accuracy
};

// The sum over the sections of shares[section] * scores[section], [rows, classes].
Matrix mixed(const std::vector<Matrix>& scores, const std::vector<double>& shares);

RidgeFit fit_ridge(Backend& backend, const RidgeProblem& problem);

}  // namespace mvtta
