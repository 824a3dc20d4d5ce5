#include "recipes/adaptive/given_logits.h"

#include <algorithm>

#include "recipes/adaptive/calibration.h"

namespace mvtta {
namespace {

LabelledImages images_of_view(const SampleSet& set, const Subset& samples, Index view) {
  LabelledImages result;
  for (const Index i : samples) {
    if (!set.samples[i].has(view)) continue;
    result.images.push_back(set.samples[i].images[view]);
    result.labels.push_back(set.samples[i].label);
  }
  return result;
}

// The mean over the classes of each one's mean logits, [classes]: what a view says whatever it
// sees. A model that was not trained on a view often calls most of its images by one class.
std::vector<double> leaning(const Matrix& logits, const LabelledImages& view) {
  std::vector<double> images_of_class(logits.columns);
  for (const Index label : view.labels) ++images_of_class[label];
  const double classes = logits.columns - std::ranges::count(images_of_class, 0);
  std::vector<double> mean(logits.columns);
  for (Index i = 0; i < std::ssize(view.images); ++i) {
    for (Index k = 0; k < logits.columns; ++k)
      mean[k] += logits[view.images[i]][k] / images_of_class[view.labels[i]] / classes;
  }
  return mean;
}

// Replaces each z of one view by scale * (z - centre) + offset, with the scale of least
// cross-entropy on the `fitting` images. Without any, the view says nothing.
void calibrate(Matrix& logits, const std::vector<Index>& images, const LabelledImages& fitting,
               const std::vector<double>& centre, const std::vector<double>& offset) {
  for (const Index image : images) {
    for (Index k = 0; k < logits.columns; ++k) logits[image][k] -= centre[k];
  }
  Matrix scores = Matrix::zeros(0, logits.columns);
  for (const Index image : fitting.images) scores.append(logits[image]);
  const double scale = scores.rows > 0 ? fit_scale(scores, fitting.labels, offset) : 0;
  for (const Index image : images)
    std::ranges::copy(scaled_logits(logits[image], scale, offset), logits[image].begin());
}

}  // namespace

Subset samples_to_fit_on(const SampleSet& set, const Split& split) {
  const bool marked = set.samples[split.validation.front()].split == GivenSplit::kVal;
  return marked ? split.validation : split.train_and_validation();
}

Matrix calibrated_logits(const SampleSet& set, const Matrix& logits, const Subset& samples) {
  const std::vector<double> prior = log_prior(set, samples);
  const std::vector<double> zeros(set.class_count());
  Matrix result = logits;
  for (Index view = 0; view < set.view_count(); ++view) {
    const std::vector<Index> images = images_of_view(set, all_samples(set), view).images;
    const LabelledImages fitting = images_of_view(set, samples, view);
    if (view == kDefaultView) {
      calibrate(result, images, fitting, zeros, zeros);
    } else {
      calibrate(result, images, fitting, leaning(logits, fitting), prior);
    }
  }
  return result;
}

}  // namespace mvtta
