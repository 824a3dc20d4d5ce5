#include "training/head_training.h"

#include <cmath>

#include "core/progress.h"
#include "core/random.h"

namespace mvtta {
namespace {

// An epoch of a small set is only a step or two. So by default the head gets a few epochs, and
// then goes on until its loss is low or it has had many steps.
constexpr Index kLeastEpochs = 10;
constexpr Index kManySteps = 3000;

// The root mean square of features that the head takes as they are.
constexpr double kSmallestSize = 0.003;
constexpr double kLargestSize = 30;

// A quarter of the loss of a head that knows only how common each class is, -sum p ln p, and at
// most 0.3. Going much lower would make the head sure even of its mistakes, and blind the gate.
double low_loss(const std::vector<Index>& labels, Index classes) {
  std::vector<double> shares(classes);
  for (const Index label : labels) shares[label] += 1.0 / labels.size();
  double guessing = 0;
  for (const double p : shares) guessing -= p > 0 ? p * std::log(p) : 0;
  return std::min(guessing / 4, 0.3);
}

double accuracy(const Matrix& logits, const std::vector<Index>& labels) {
  double right = 0;
  for (Index i = 0; i < logits.rows; ++i) right += argmax(logits[i]) == labels[i];
  return right / logits.rows;
}

TrainedHead train(Backend& backend, const LabelledRows& training, const LabelledRows& validation,
                  Index classes, Index epochs, std::uint64_t seed) {
  const TrainingSettings settings = {.seed = derive_seed(seed, "training")};
  const Index steps_in_epoch = (std::ssize(training.rows) + settings.batch - 1) / settings.batch;
  const Index most_epochs =
      epochs > 0 ? epochs : std::max(kLeastEpochs, kManySteps / steps_in_epoch);

  TrainedHead result = {
      paper_head(std::ssize(training.rows.front()), classes, derive_seed(seed, "head"))};
  const double fitted = low_loss(training.labels, classes);
  HeadTrainer trainer(backend, result.head, settings);
  Progress progress("Training the head", most_epochs);
  for (Index epoch = 1; epoch <= most_epochs; ++epoch) {
    const double loss = trainer.train_epoch(training.rows, training.labels);
    result.head = trainer.head();
    result.epochs.push_back(
        {loss, accuracy(head_logits(backend, result.head, validation.rows), validation.labels)});
    progress.advance();
    if (epochs == 0 && epoch >= kLeastEpochs && loss < fitted) break;
  }
  return result;
}

double root_mean_square(const FeatureRows& rows) {
  double sum = 0;
  for (const FeatureRow& row : rows) {
    for (const double value : row.values()) sum += value * value;
  }
  return std::sqrt(sum / rows.size() / rows.front().size());
}

LabelledRows divided(LabelledRows examples, float divisor) {
  for (FeatureRow& row : examples.rows) row = row.divided_by(divisor);
  return examples;
}

}  // namespace

// The first weights and Adam's steps suit features of about the size of an ImageNet backbone's. On
// far larger or smaller ones the head learns nothing, so it is trained on x / size. Its first layer
// then takes that division over, since W (x / size) = (W / size) x.
TrainedHead train_paper_head(Backend& backend, const LabelledRows& training,
                             const LabelledRows& validation, Index classes, Index epochs,
                             std::uint64_t seed) {
  const double size = root_mean_square(training.rows);
  if (size == 0 || (size >= kSmallestSize && size <= kLargestSize))
    return train(backend, training, validation, classes, epochs, seed);
  TrainedHead result =
      train(backend, divided(training, size), divided(validation, size), classes, epochs, seed);
  Tensor& first = result.head.tensors.at("head.0.weight");
  first = {first.shape(), FeatureRow(first.values()).divided_by(size).values()};
  return result;
}

}  // namespace mvtta
