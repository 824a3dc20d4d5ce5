#include "training/head_training.h"

#include <cmath>

#include "core/progress.h"
#include "core/random.h"
#include "training/rescaling.h"

namespace mvtta {
namespace {

// An epoch of a small set is only a step or two. So by default the head gets a few epochs, and
// then goes on until its loss is low or it has had many steps.
constexpr Index kLeastEpochs = 10;
constexpr Index kManySteps = 3000;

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

LabelledRows rescaled(LabelledRows examples, const Rescaling& how) {
  for (FeatureRow& row : examples.rows) row = row.rescaled(how);
  return examples;
}

}  // namespace

TrainedHead train_paper_head(Backend& backend, const LabelledRows& training,
                             const LabelledRows& validation, Index classes, Index epochs,
                             std::uint64_t seed) {
  const std::optional<Rescaling> how = needed_rescaling(training.rows);
  if (!how) return train(backend, training, validation, classes, epochs, seed);
  TrainedHead result =
      train(backend, rescaled(training, *how), rescaled(validation, *how), classes, epochs, seed);
  absorb(*how, result.head);
  return result;
}

}  // namespace mvtta
