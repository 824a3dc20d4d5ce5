// With X for the features of all images, the best weights w solve (X'X + penalty) w = X' targets.
// X'X is too large to form, so the method of conjugate gradients solves this with products by X and
// X' alone, which the back end computes.
#include "training/ridge.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <utility>

#include "core/progress.h"
#include "core/threads.h"
#include "graph/layers.h"

namespace mvtta {
namespace {

constexpr Index kMostRows = 512;    // in one product, so that memory does not grow with the images
constexpr Index kMostClasses = 64;  // in one block
constexpr Index kMostSteps = 100;
constexpr double kLeastGain = 1e-3;  // the share by which the loss must fall to count as a gain
constexpr Index kMostJudged = 4096;  // images whose loss is taken after each step

// The classes that are solved together. Below, "classes" in a shape means those of one block, and
// "features" those of one section.
using Block = std::vector<Index>;

// One fit's weights, or a direction among them: [1 + views, classes, features], the shared first.
using Vector = std::vector<float>;
using Vectors = std::vector<Vector>;  // one for each fold, then one for the fit to all images

double dot(const Vector& a, const Vector& b) {
  double sum = 0;
  for (Index i = 0; i < std::ssize(a); ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

// y += factor * x
void add(std::span<float> y, float factor, std::span<const float> x) {
  for (Index i = 0; i < std::ssize(y); ++i) y[i] += factor * x[i];
}

// scores [rows, columns] = x [rows, features] times the transpose of w [columns, features]
Graph score_graph(Index rows, Index features, Index columns) {
  Graph graph;
  const Value x = graph.input("x", {rows, features});
  graph.outputs["scores"] = layer::linear(graph, x, graph.input("w", {columns, features}), kAbsent);
  return graph;
}

// gradient [columns, features] = the transpose of errors [rows, columns] times x [rows, features]
Graph gradient_graph(Index rows, Index features, Index columns) {
  Graph graph;
  const Value x = graph.input("x", {rows, features});
  const Value errors = graph.input("errors", {rows, columns});
  graph.outputs["gradient"] =
      graph.add(op::LinearWeightGradient{}, {x, errors}, {columns, features});
  return graph;
}

// The images are cut into pieces of equal size, so that little of the last piece is padding. The
// default view has the most images, since no sample lacks it.
Index rows_at_once(const RidgeProblem& problem) {
  const Index most = std::ssize(problem.views[kDefaultView].rows);
  const Index pieces = (most + kMostRows - 1) / kMostRows;
  return (most + pieces - 1) / pieces;
}

// Class k goes to block k mod blocks, so that the blocks are alike even if the classes are sorted.
std::vector<Block> class_blocks(Index classes) {
  std::vector<Block> blocks((classes + kMostClasses - 1) / kMostClasses);
  for (Index k = 0; k < classes; ++k) blocks[k % blocks.size()].push_back(k);
  return blocks;
}

// The gradient of the penalised squared error, for all fits at once. The fits lie side by side in
// each matrix product: a column is one class of one fit.
class Objective {
 public:
  Objective(Backend& backend, const RidgeProblem& problem, const Block& block, Section section)
      : problem_(problem),
        block_(block),
        classes_(std::ssize(block)),
        first_feature_(section.first),
        features_(section.width),
        rows_(rows_at_once(problem)),
        columns_((problem.folds + 1) * classes_),
        forward_(backend, score_graph(rows_, features_, columns_)),
        backward_(backend, gradient_graph(rows_, features_, columns_)) {}

  Vectors zeros() const {
    return Vectors(problem_.folds + 1, Vector((1 + problem_.views.size()) * classes_ * features_));
  }

  // shared + own_share * own[view], [classes, features]
  Vector view_weights(const Vector& w, Index view) const {
    Vector sum(w.begin(), w.begin() + classes_ * features_);
    add(sum, problem_.own_share, std::span(w).subspan((1 + view) * sum.size()));
    return sum;
  }

  // X'(X w - targets) + penalty w for each fit, where X lacks the rows of the fit's own fold.
  // Without the targets, this is the product A w for A = X'X + penalty. `held_out` receives X w for
  // the rows that were left out.
  Vectors gradient(const Vectors& w, bool with_targets, std::vector<Matrix>& held_out) {
    Vectors result = zeros();
    for (Index fit = 0; fit < std::ssize(w); ++fit) add(result[fit], problem_.penalty, w[fit]);
    for (Index view = 0; view < std::ssize(problem_.views); ++view) {
      Vector stacked;
      for (const Vector& each : w)
        std::ranges::copy(view_weights(each, view), std::back_inserter(stacked));
      forward_.write("w", stacked);
      const RidgeView& images = problem_.views[view];
      for (Index first = 0; first < std::ssize(images.rows); first += rows_) {
        const Vector x = standardised(images, first);
        forward_.write("x", x);
        forward_.run();
        backward_.write("x", x);
        backward_.write(
            "errors", errors(forward_.read("scores"), images, first, with_targets, held_out[view]));
        backward_.run();
        add_to_view(result, view, backward_.read("gradient"));
      }
    }
    return result;
  }

 private:
  // (row - mean) * scale, [rows, features], padded with rows of zeros.
  Vector standardised(const RidgeView& images, Index first) const {
    Vector x(rows_ * features_);
    const float* mean = &images.mean[first_feature_];
    const float* scale = &problem_.scale[first_feature_];
    parallel_for(std::min(rows_, std::ssize(images.rows) - first), [&](Index i) {
      const std::span<float> row = std::span(x).subspan(i * features_, features_);
      images.rows[first + i].copy_part(first_feature_, row);
      for (Index d = 0; d < features_; ++d) row[d] = (row[d] - mean[d]) * scale[d];
    });
    return x;
  }

  // scores - targets, [rows, columns], but 0 where a fit holds the row out.
  Vector errors(const Tensor& scores, const RidgeView& images, Index first, bool with_targets,
                Matrix& held_out) const {
    Vector result(scores.values().begin(), scores.values().end());
    for (Index row = first; row < std::min(first + rows_, std::ssize(images.rows)); ++row) {
      float* error = &result[(row - first) * columns_];
      for (Index column = 0; column < columns_; ++column) {
        const Index k = column % classes_;
        if (column / classes_ == images.folds[row]) {
          held_out[row][k] = std::exchange(error[column], 0);
        } else if (with_targets) {
          error[column] -= problem_.target(images.labels[row], block_[k]);
        }
      }
    }
    return result;
  }

  // By the chain rule, a view's gradient goes to the shared weights and, times own_share, to its
  // own.
  void add_to_view(Vectors& sums, Index view, const Tensor& stacked) const {
    const Index size = classes_ * features_;
    parallel_for(std::ssize(sums), [&](Index fit) {
      const std::span<const float> part = stacked.values().subspan(fit * size, size);
      add(std::span(sums[fit]).first(size), 1, part);
      add(std::span(sums[fit]).subspan((1 + view) * size, size), problem_.own_share, part);
    });
  }

  const RidgeProblem& problem_;
  const Block& block_;
  Index classes_;
  Index first_feature_;
  Index features_;
  Index rows_;
  Index columns_;
  Session forward_;
  Session backward_;
};

// One step of conjugate gradients, for the gradient g, the direction d and the product A d:
//   length = g'g / d'A d            (returned; the weights move by length * d)
//   new g  = g + length * A d
//   new d  = (new g'new g / g'g) d - new g
double advance(Vector& gradient, Vector& direction, const Vector& product) {
  const double before = dot(gradient, gradient);
  if (before == 0) return 0;
  const double length = before / dot(direction, product);
  add(gradient, length, product);
  const float kept = dot(gradient, gradient) / before;
  for (Index i = 0; i < std::ssize(direction); ++i)
    direction[i] = kept * direction[i] - gradient[i];
  return length;
}

// Conjugate gradients for one block and one section, in every fit at once, starting from weights of
// zero.
class ConjugateGradients {
 public:
  ConjugateGradients(Backend& backend, const RidgeProblem& problem, const Block& block,
                     Section section)
      : problem_(problem),
        block_(block),
        section_(section),
        objective_(backend, problem, block, section),
        direction_(objective_.zeros()),
        weights_(direction_.back()) {
    for (const RidgeView& view : problem.views)
      scores_.push_back(Matrix::zeros(std::ssize(view.rows), std::ssize(block)));
    score_change_ = scores_;
    gradient_ = objective_.gradient(direction_, /*with_targets=*/true, score_change_);
    for (Index fit = 0; fit <= problem.folds; ++fit) add(direction_[fit], -1, gradient_[fit]);
  }

  // The folds' weights are never needed: their scores X w move by length * X d.
  void step() {
    const Vectors product = objective_.gradient(direction_, /*with_targets=*/false, score_change_);
    const Vector last_direction = direction_.back();
    std::vector<double> lengths(direction_.size());
    parallel_for(std::ssize(lengths), [&](Index fit) {
      lengths[fit] = advance(gradient_[fit], direction_[fit], product[fit]);
    });
    add(weights_, lengths.back(), last_direction);
    for (Index view = 0; view < std::ssize(scores_); ++view) {
      for (Index i = 0; i < std::ssize(scores_[view].values); ++i) {
        const Index fold = problem_.views[view].folds[i / std::ssize(block_)];
        scores_[view].values[i] += lengths[fold] * score_change_[view].values[i];
      }
    }
  }

  const Matrix& out_of_fold(Index view) const { return scores_[view]; }

  // Puts `share` times the present weights in the places of the block's classes and the section.
  void store(RidgeFit& fit, double share) const {
    for (Index view = 0; view < std::ssize(scores_); ++view) {
      const Vector weights = objective_.view_weights(weights_, view);
      for (Index k = 0; k < std::ssize(block_); ++k) {
        float* place = &fit.weights[view][block_[k] * problem_.scale.size() + section_.first];
        for (Index d = 0; d < section_.width; ++d)
          place[d] = share * weights[k * section_.width + d];
      }
    }
  }

 private:
  const RidgeProblem& problem_;
  const Block& block_;
  Section section_;
  Objective objective_;
  Vectors direction_;
  Vectors gradient_;
  Vector weights_;                    // of the fit to all images
  std::vector<Matrix> scores_;        // out of fold: for each view, [its rows, classes]
  std::vector<Matrix> score_change_;  // the same for the direction
};

using Solvers = std::deque<ConjugateGradients>;  // one for each section

// The weighted mean of the sections' out-of-fold scores: for each view, [its rows, classes].
std::vector<Matrix> mean_scores(const Solvers& solvers, const std::vector<double>& shares,
                                Index views) {
  std::vector<Matrix> means;
  for (Index view = 0; view < views; ++view) {
    std::vector<Matrix> scores;
    for (const ConjugateGradients& solver : solvers) scores.push_back(solver.out_of_fold(view));
    means.push_back(mixed(scores, shares));
  }
  return means;
}

// Puts a block's scores in the places of its classes.
void store_scores(RidgeFit& fit, const Block& block, const std::vector<Matrix>& scores) {
  for (Index view = 0; view < std::ssize(scores); ++view) {
    for (Index row = 0; row < scores[view].rows; ++row) {
      for (Index k = 0; k < std::ssize(block); ++k)
        fit.out_of_fold[view][row][block[k]] = scores[view][row][k];
    }
  }
}

// The out-of-fold error and accuracy after one step, gathered from block after block.
class ValidationError {
 public:
  // An image's estimate of its one-hot label is prior + scores, and its answer is the greatest.
  void add(const RidgeProblem& problem, const Block& block, const std::vector<Matrix>& scores) {
    Index image = 0;
    for (Index view = 0; view < std::ssize(scores); ++view) {
      for (Index row = 0; row < scores[view].rows; ++row, ++image) {
        if (image == std::ssize(answers_)) answers_.emplace_back();
        for (Index k = 0; k < std::ssize(block); ++k) {
          const double estimate = problem.prior[block[k]] + scores[view][row][k];
          const bool is_label = block[k] == problem.views[view].labels[row];
          squared_error_ += std::pow(estimate - is_label, 2);
          if (estimate > answers_[image].estimate) answers_[image] = {estimate, is_label};
        }
      }
    }
  }

  Epoch mean() const {
    const double images = answers_.size();
    return {squared_error_ / images, std::ranges::count(answers_, true, &Answer::right) / images};
  }

 private:
  struct Answer {
    double estimate = std::numeric_limits<double>::lowest();
    bool right = false;
  };

  double squared_error_ = 0;
  std::vector<Answer> answers_;  // for each image, among the classes so far
};

// The scores of the block's classes, on evenly spaced images of those classes.
HeldOut images_to_judge(const RidgeProblem& problem, const Block& block, const Solvers& solvers) {
  HeldOut judged = {std::vector(solvers.size(), Matrix::zeros(0, std::ssize(block)))};
  std::vector<Index> place(problem.prior.size(), kNone);  // of each class in the block
  for (const Index k : block) {
    place[k] = std::ssize(judged.log_prior);
    judged.log_prior.push_back(std::log(problem.prior[k]));
  }
  std::vector<std::pair<Index, Index>> images;  // each one's view and row
  for (Index view = 0; view < std::ssize(problem.views); ++view) {
    const std::vector<Index>& labels = problem.views[view].labels;
    for (Index row = 0; row < std::ssize(labels); ++row) {
      if (place[labels[row]] != kNone) images.emplace_back(view, row);
    }
  }
  const Index count = std::min(kMostJudged, std::ssize(images));
  for (Index i = 0; i < count; ++i) {
    const auto [view, row] = images[i * images.size() / count];
    judged.labels.push_back(place[problem.views[view].labels[row]]);
    for (Index section = 0; section < std::ssize(solvers); ++section)
      judged.scores[section].append(solvers[section].out_of_fold(view)[row]);
  }
  return judged;
}

}  // namespace

Matrix mixed(const std::vector<Matrix>& scores, const std::vector<double>& shares) {
  Matrix sum = Matrix::zeros(scores[0].rows, scores[0].columns);
  for (Index section = 0; section < std::ssize(scores); ++section) {
    for (Index i = 0; i < std::ssize(sum.values); ++i)
      sum.values[i] += shares[section] * scores[section].values[i];
  }
  return sum;
}

RidgeFit fit_ridge(Backend& backend, const RidgeProblem& problem) {
  const Index classes = std::ssize(problem.prior);
  RidgeFit fit;
  for (const RidgeView& view : problem.views) {
    fit.weights.emplace_back(classes * problem.scale.size());
    fit.out_of_fold.push_back(Matrix::zeros(std::ssize(view.rows), classes));
  }

  // Stopping early shrinks the scores. So that it shrinks those of every class alike, the first
  // block chooses the step to stop at and the sections' shares, and the others follow it.
  const std::vector<Block> blocks = class_blocks(classes);
  std::vector<ValidationError> errors;
  std::vector<Verdict> verdicts;
  Index best_step = 0;
  Progress progress("Training the heads (it stops early)", kMostSteps * std::ssize(blocks));
  for (const Block& block : blocks) {
    const bool first = &block == &blocks.front();
    Solvers solvers;
    for (const Section section : problem.sections)
      solvers.emplace_back(backend, problem, block, section);
    for (Index step = 0; step < kMostSteps && step <= best_step + problem.patience; ++step) {
      for (ConjugateGradients& solver : solvers) solver.step();
      if (first) {
        errors.emplace_back();
        verdicts.push_back(problem.judge != nullptr
                               ? problem.judge(images_to_judge(problem, block, solvers))
                               : Verdict());
      }
      Verdict& verdict = verdicts[step];
      const std::vector<Matrix> scores =
          mean_scores(solvers, verdict.shares, std::ssize(problem.views));
      errors[step].add(problem, block, scores);
      if (problem.judge == nullptr) verdict.loss = errors[step].mean().loss;
      if (first && verdict.loss <= (1 - kLeastGain) * verdicts[best_step].loss) best_step = step;
      if (step == best_step) {
        store_scores(fit, block, scores);
        for (Index i = 0; i < std::ssize(solvers); ++i) solvers[i].store(fit, verdict.shares[i]);
      }
      progress.advance();
    }
  }
  for (const ValidationError& error : errors) fit.steps.push_back(error.mean());
  return fit;
}

}  // namespace mvtta
