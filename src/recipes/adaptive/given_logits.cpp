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

// Turns a view's logits z into scale * z + shift.
struct Calibration {
  double scale = 0;
  std::vector<double> shift;
};

// That is scale * (z - centre) + offset, with the scale of least cross-entropy on the samples'
// images of this view. Without any, the view says nothing.
Calibration calibrate(const SampleSet& set, const Matrix& logits, const Subset& samples,
                      Index view) {
  const LabelledImages fitting = images_of_view(set, samples, view);
  const std::vector<double> zeros(logits.columns);
  const std::vector<double> centre = view == kDefaultView ? zeros : leaning(logits, fitting);
  const std::vector<double> offset = view == kDefaultView ? zeros : log_prior(set, samples);
  Matrix scores = Matrix::zeros(0, logits.columns);
  for (const Index image : fitting.images) scores.append(scaled_logits(centre, -1, logits[image]));
  const double scale = scores.rows > 0 ? fit_scale(scores, fitting.labels, offset) : 0;
  return {scale, scaled_logits(centre, -scale, offset)};
}

}  // namespace

Subset samples_to_fit_on(const SampleSet& set, const Split& split) {
  const bool marked = set.samples[split.validation.front()].split == GivenSplit::kVal;
  return marked ? split.validation : split.train_and_validation();
}

Matrix calibrated_logits(const SampleSet& set, const Matrix& logits, const Subset& samples) {
  Matrix result = logits;
  for (Index view = 0; view < set.view_count(); ++view) {
    const auto [scale, shift] = calibrate(set, logits, samples, view);
    for (const Index image : images_of_view(set, all_samples(set), view).images)
      std::ranges::copy(scaled_logits(logits[image], scale, shift), result[image].begin());
  }
  return result;
}

// scale * (weight x + bias) + shift = (scale * weight) x + (scale * bias + shift)
std::vector<Head> calibrated_heads(const Head& head, const SampleSet& set, const Matrix& logits,
                                   const Subset& samples) {
  std::vector<Head> heads(set.view_count(), head);
  for (Index view = 0; view < set.view_count(); ++view) {
    const auto [scale, shift] = calibrate(set, logits, samples, view);
    for (auto& [name, tensor] : heads[view].tensors) {
      std::vector<float> values(tensor.size());
      const bool is_bias = name.ends_with(".bias");
      for (Index i = 0; i < tensor.size(); ++i)
        values[i] = scale * tensor[i] + (is_bias ? shift[i] : 0);
      tensor = {tensor.shape(), std::move(values)};
    }
  }
  return heads;
}

}  // namespace mvtta
