// Our own recipe, beyond the paper. It trains a linear head for each view on all views, and then
// takes views one at a time until it is sure. docs/adaptive.md has the whole method.
#include "recipes/recipe.h"

#include <cmath>
#include <utility>

#include "core/progress.h"
#include "method/evaluation/baselines.h"
#include "recipes/adaptive/given_logits.h"
#include "recipes/adaptive/price.h"
#include "recipes/adaptive/sections.h"
#include "recipes/adaptive/view_heads.h"
#include "recipes/paper.h"
#include "recipes/promise.h"

namespace mvtta {
namespace {

// The sections of a row that the heads read. The user's own features are one section.
std::vector<Section> sections_to_read(const Experiment& experiment) {
  if (experiment.checkpoint() == nullptr) return {};
  const Settings& settings = experiment.model.settings;
  Weights weights = experiment.checkpoint()->weights();
  if (!settings.uses("depths")) weights.several_depths = false;
  if (weights.several_depths && settings.uses("sections"))
    return sections_of(feature_parts(weights));
  return {{0, feature_count(weights)}};
}

// Out-of-fold logits do the validation samples' job, so those samples train the heads too.
ViewHeads fit_heads(Experiment& experiment) {
  const Subset samples = experiment.split.train_and_validation();
  const std::vector<Index> images = every_view(experiment.data, samples).images;
  const FeatureRows found = experiment.features(images);
  FeatureRows features(experiment.data.images.size());
  for (Index i = 0; i < std::ssize(images); ++i) features[images[i]] = found[i];
  return train_view_heads(experiment.backend(), experiment.data, samples, features,
                          experiment.model.settings, experiment.calibration_samples(),
                          sections_to_read(experiment));
}

void train(Experiment& experiment) {
  // Fine-tuning starts from the paper's trained head, since a random one would scramble the
  // backbone.
  if (experiment.model.settings.finetunes()) {
    train_classifier(experiment, every_view(experiment.data, experiment.split.train));
  }
  ViewHeads fit = fit_heads(experiment);
  experiment.model.heads = std::move(fit.heads);
  experiment.model.training = std::move(fit.training);
  experiment.out_of_fold_logits = std::move(fit.out_of_fold);
}

// A checkpoint's own head is only calibrated, as the logits of `score` are.
void adopt_head(Experiment& experiment) {
  const Matrix logits = experiment.logits_of(experiment.split.without_test());
  std::vector<Head>& heads = experiment.model.heads;
  heads =
      calibrated_heads(heads.front(), experiment.data, logits, experiment.calibration_samples());
}

// The outputs must be calibrated, and out of fold for `samples`. They are given the policy's
// fusion.
Selection choose_views(Outputs& outputs, const Split& split, const Subset& samples,
                       const Settings& settings) {
  const auto policy = std::make_shared<AdaptivePolicy>(choose_policy(outputs, samples, settings));
  if (const std::string note = policy->missed_target(settings); !note.empty()) warn(note);

  // For comparison, the paper's gates and the best fixed pair get these heads and this fusion.
  outputs.fusion = fusion_of(*policy);
  Settings for_gates = settings;
  for_gates.tau.reset();  // that is the price here
  return {select_views(outputs, split, for_gates).gates, rank_pairs(outputs, samples), policy};
}

// A model that came from a file has none.
bool lacks_out_of_fold_logits(const Experiment& experiment) {
  return experiment.out_of_fold_logits.rows == 0 && experiment.model.settings.trains_head();
}

void find_out_of_fold_logits(Experiment& experiment) {
  if (lacks_out_of_fold_logits(experiment))
    experiment.out_of_fold_logits = fit_heads(experiment).out_of_fold;
}

// The mean, over the fitting samples' images, of the probability that these heads give to other
// classes than the model's own heads do. That is the total variation distance.
double distance_from_saved_heads(Experiment& experiment, std::vector<Head> heads) {
  const Split split = experiment.split.without_test();
  const Matrix saved = experiment.logits_of(split);
  std::swap(experiment.model.heads, heads);
  const Matrix other = experiment.logits_of(split);
  std::swap(experiment.model.heads, heads);
  const std::vector<Index> images =
      every_view(experiment.data, split.train_and_validation()).images;
  double distance = 0;
  for (const Index image : images) {
    const Probabilities p = softmax(saved[image]);
    const Probabilities q = softmax(other[image]);
    for (Index k = 0; k < std::ssize(p); ++k) distance += std::abs(p[k] - q[k]) / 2 / images.size();
  }
  return distance;
}

// Out-of-fold logits speak for the heads that this data gives, and `select` keeps the saved ones.
// Heads from far less data err far more, so nothing may be promised unless the two agree.
void refit_for_saved_heads(Experiment& experiment) {
  constexpr double kRoundingDistance = 0.002;
  ViewHeads fit = fit_heads(experiment);
  experiment.out_of_fold_logits = std::move(fit.out_of_fold);
  if (distance_from_saved_heads(experiment, std::move(fit.heads)) <= kRoundingDistance) return;
  const char* const cause =
      "these training and validation samples give other heads than the saved ones, which `select` "
      "keeps, so ";
  const char* const remedy =
      ". Give the data that the model was trained on, or train on this data with `mvtta run`";
  const Settings& settings = experiment.model.settings;
  if (settings.max_error > 0) fail(cause, "--max-error cannot be tested", remedy);
  if (settings.target_accuracy > 0) fail(cause, "--target-accuracy cannot be assured", remedy);
  warn(concat(cause, "the out-of-fold figures are not those of this model", remedy));
}

Selection select(Experiment& experiment) {
  const Split split = experiment.split.without_test();
  if (lacks_out_of_fold_logits(experiment)) refit_for_saved_heads(experiment);
  Matrix logits = std::exchange(experiment.out_of_fold_logits, {});
  Outputs outputs = experiment.outputs(split, std::move(logits));
  const Settings& settings = experiment.model.settings;
  const Subset samples = experiment.calibration_samples();
  Selection selection = choose_views(outputs, split, samples, settings);
  add_promise(selection, outputs, samples, settings, settings.trains_head());
  return selection;
}

// For a model that is taken as it is.
void warn_of_idle_parts(const Settings& given) {
  for (const std::string part : {"depths", "sections", "view-heads", "matrix-scaling"})
    warn_of_no_effect(!given.uses(part), "--without " + part, "where no heads are trained");
}

Evaluation score(const Outputs& given, const Split& split, const Settings& settings) {
  warn_of_idle_parts(settings);
  const Subset samples = samples_to_fit_on(given.set, split);
  Outputs outputs = {given.set, calibrated_logits(given.set, given.logits, samples),
                     given.uncertainties};
  Selection selection = choose_views(outputs, split, samples, settings);
  add_promise(selection, outputs, samples, settings, /*trained_here=*/false);
  Evaluation evaluation = selection.evaluate(std::move(outputs), split, settings);
  if (given.set.samples[samples.front()].split == GivenSplit::kTrain) {
    evaluation.notes.emplace_back(
        "no sample has the split \"val\", so the policy was fitted on training samples. If the "
        "model has seen those, it stops too soon, and a target accuracy is not assured");
  }
  return evaluation;
}

void check_settings(const Settings& settings, const Names& views) {
  view_costs(settings, views);
  if (settings.tau && (settings.budget > 0 || settings.target_accuracy > 0)) {
    throw UsageError(
        "--tau sets the price of a view, which --budget and --target-accuracy would choose: give "
        "one or the other");
  }
}

void warn_of_idle_options(const Settings& given) {
  warn_of_no_effect(given.epochs > 0 && !given.finetunes(), "--epochs",
                    "on the adaptive recipe without --finetune");
  for (const std::string part : {"depths", "sections"})
    warn_of_no_effect(given.given_features && !given.uses(part), "--without " + part,
                      "on --features");
  if (!given.trains_head()) warn_of_idle_parts(given);
  warn_of_no_effect(!given.metric.empty(), "--metric", "on the adaptive recipe's answers");
  if (position_of("mcd", given.metrics) >= 0) {
    warn("--metrics: the adaptive recipe's heads have no dropout, so mcd is just entropy");
  }
}

}  // namespace

extern const Recipe kAdaptiveRecipe = {
    .name = "adaptive",
    .train = train,
    .select = select,
    .score = score,
    .adopt_head = adopt_head,
    .find_out_of_fold_logits = find_out_of_fold_logits,
    .check_settings = check_settings,
    .warn_of_idle_options = warn_of_idle_options,
    .backbone = parse_backbone("dinov2_s"),
    .several_depths = true,
    .metrics_off_by_default = {"odin", "mcd"},  // one is slow, and the other would equal entropy
    .read_policy = read_adaptive_policy,
    .policy_title = "Adaptive",
    .policy_description =
        "After each view the adaptive recipe fuses the evidence so far, and takes the view that "
        "best tells the likely classes apart. It stops when no view is worth its price. In the "
        "table above, the rows that are named after a metric are for comparison: they use the same "
        "logits and fusion, but choose views as the paper does.",
    .training_words = {"solver step", "Out-of-fold loss", "squared error", "Out-of-fold accuracy",
                       "The loss and the accuracy are out of fold, on the images of every view. "
                       "The step that is kept is chosen by the cross-entropy after calibration, "
                       "which may still fall where this loss rises."},
    .threshold_words =
        {.key = "price",
         .symbol = "price",
         .threshold = "the price",
         .urge = "The best view's worth",
         .fusion = "Fusing the views",
         .choice =
             "For its cost, it best tells the likely classes apart, so it has the greatest worth.",
         .rule = "A view's worth is its expected gain for its cost. The best view is taken for as "
                 "long as its worth is above the price."},
};

}  // namespace mvtta
