#include "recipes/experiment.h"

#include <algorithm>

#include "method/promise/selective.h"
#include "recipes/adaptive/given_logits.h"
#include "recipes/fine_tuning.h"
#include "recipes/novelty/detector.h"
#include "recipes/recipe.h"
#include "recipes/uncertainty.h"

namespace mvtta {

Model new_model(const SampleSet& set, FeatureSource& source, const Settings& settings,
                const std::string& weights) {
  find_recipe(settings.recipe).check_settings(settings, set.views);
  Model model = {set.classes, set.views, settings};
  if (const Embedder* backbone = source.backbone()) {
    model.weights = record_weights(backbone->weights(), weights);
    model.upright = backbone->settings().upright;
    model.white_level = backbone->settings().white_level;
    if (!settings.trains_head()) model.heads = {checkpoint_head(backbone->weights())};
  }
  return model;
}

void Experiment::train() {
  record_split(data, split, model.split);
  const Recipe& recipe = find_recipe(model.settings.recipe);
  model.settings.trains_head() ? recipe.train(*this) : recipe.adopt_head(*this);
}

void Experiment::select() {
  if (split.train.empty() || split.validation.empty()) {
    fail("the data lacks the model's training or validation samples, which choose the views");
  }
  record_split(data, split.without_test(), model.split);  // the data may have grown since train()
  model.selection = find_recipe(model.settings.recipe).select(*this);
  model.detector = std::make_shared<NoveltyDetector>(fit_detector(*this));
}

Evaluation Experiment::evaluate() {
  const Selection& selection = model.selected();
  require_test_samples(split);
  Evaluation evaluation = selection.evaluate(outputs({.test = split.test}), split, model.settings);
  evaluation.training = model.training;
  evaluation.novelty = novelty_of(*this, final_decisions(evaluation, model.policy().name));
  return evaluation;
}

FeatureSource& Experiment::source() {
  if (model.backbone.empty()) return source_;
  if (!fine_tuned_) {
    const Embedder& checkpoint = *source_.backbone();
    fine_tuned_.emplace(backend(), tuned_weights(model, checkpoint.weights()),
                        checkpoint.settings());
  }
  return *fine_tuned_;
}

FeatureRows Experiment::features(const std::vector<Index>& images) {
  return source().features_of(data.images, images);
}

Subset Experiment::calibration_samples() const {
  if (!model.settings.trains_head()) return samples_to_fit_on(data, split);
  return model.settings.finetunes() ? split.validation : split.train_and_validation();
}

void Experiment::fine_tune_backbone(const LabelledImages& training) {
  FineTuned tuned =
      fine_tune(*source_.backbone(), model.heads.front(), items_at(data.images, training.images),
                training.labels, model.settings);
  model.backbone = std::move(tuned.backbone);
  model.heads = {std::move(tuned.head)};
}

std::vector<std::vector<Index>> Experiment::images_by_head(const std::vector<Index>& images) const {
  if (model.heads.size() == 1) return {images};
  std::vector<Index> view_of(data.images.size());
  for (const Sample& sample : data.samples) {
    for (const Index view : sample.extra_views()) view_of[sample.images[view]] = view;
  }
  std::vector<std::vector<Index>> lists(model.heads.size());
  for (const Index image : images) lists[view_of[image]].push_back(image);
  return lists;
}

Matrix Experiment::logits_of(const Split& samples) {
  Matrix logits = Matrix::zeros(std::ssize(data.images), data.class_count());
  const auto lists = images_by_head(
      every_view(data, united({samples.train, samples.validation, samples.test})).images);
  for (Index head = 0; head < std::ssize(lists); ++head) {
    const Matrix part = head_logits(backend(), model.heads[head], features(lists[head]));
    for (Index i = 0; i < part.rows; ++i)
      std::ranges::copy(part[i], logits[lists[head][i]].begin());
  }
  return logits;
}

Outputs Experiment::outputs(const Split& samples, Matrix logits) {
  if (logits.rows == 0) logits = logits_of(samples);
  Outputs result = {data, std::move(logits)};
  for (const std::string& name : model.settings.metrics) {
    result.uncertainties[name] = uncertainties(*find_metric(name), samples, result.logits);
  }
  return result;
}

std::vector<double> Experiment::uncertainties(const Metric& metric, const Split& samples,
                                              const Matrix& logits) {
  if (measured.contains(metric.name)) return measured.at(metric.name);
  return uncertainties_of(metric, images_to_score(data, samples), logits);
}

std::vector<double> Experiment::uncertainties_of(const Metric& metric,
                                                 const std::vector<Index>& chosen,
                                                 const Matrix& logits) {
  std::vector<double> values(logits.rows);
  const auto lists = images_by_head(chosen);
  for (Index head = 0; head < std::ssize(lists); ++head) {
    const std::vector<Index>& images = lists[head];
    HeadRunner runner(backend(), model.heads[head]);
    HeadInputs inputs = {runner, features(images)};
    for (const Index image : images) inputs.logits.push_back(logits[image]);
    inputs.nudged_logits = [&] {
      return source().backbone()->odin_logits(items_at(data.images, images), runner.head());
    };
    const std::vector<double> part = measure_uncertainty(metric, inputs, model.settings.seed);
    for (Index i = 0; i < std::ssize(images); ++i) values[images[i]] = part[i];
  }
  return values;
}

}  // namespace mvtta
