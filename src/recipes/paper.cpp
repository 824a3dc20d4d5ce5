// The method of Ozturk, Prabhushankar and AlRegib, "Intelligent Multi-View Test Time Augmentation"
// (ICIP 2024), from features to accuracy, in the paper's order.
//
// A sample has a default view and some extra views, each of which costs something to take. The
// method learns which extra view helps each class most, and takes it only when it is unsure.
// "The notebooks" are the authors' own code, which REFERENCE.md compares with their paper.
#include "recipes/paper.h"

#include "method/evaluation/baselines.h"
#include "recipes/promise.h"
#include "recipes/recipe.h"
#include "training/head_training.h"

namespace mvtta {

// 1. The classifier: a head on the features of an ImageNet backbone. The backbone stays frozen, as
//    in the authors' notebooks, unless the user asks for fine-tuning.
void train_classifier(Experiment& experiment, const LabelledImages& training) {
  Model& model = experiment.model;
  const LabelledImages validation = default_views(experiment.data, experiment.split.validation);
  const TrainedHead trained = train_paper_head(
      experiment.backend(), experiment.examples(training), experiment.examples(validation),
      experiment.data.class_count(), model.settings.epochs, model.settings.seed);
  model.heads = {trained.head};
  model.training = trained.epochs;
  if (model.settings.finetunes()) experiment.fine_tune_backbone(training);
}

Gate choose_gate(const Outputs& outputs, const Split& split, const std::string& metric, Gate gate) {
  gate.name = gate.metric = metric;
  gate.fusion = outputs.fusion;

  // 2. Stage 1. Each training sample votes for the extra view in which the classifier is least
  //    uncertain (Eq. 1), and each class gets the view that most of its samples voted for (Eq. 2).
  gate.votes = count_votes(outputs.set, split.train, outputs.uncertainties.at(metric));
  gate.ranking = rank_views(gate.votes);

  // 3. The threshold tau. The paper picks it on the test samples. We pick it on validation
  //    samples, so that the test accuracy is a fair guess for new data.
  gate.tau = most_accurate(sweep_tau(gate, outputs, split.validation)).tau;
  return gate;
}

Selection select_views(const Outputs& outputs, const Split& split, const Settings& settings) {
  Selection selection;
  for (const std::string& metric : settings.metrics) {
    Gate& gate = selection.gates.emplace_back(choose_gate(outputs, split, metric));
    if (metric == settings.metric && settings.tau) gate.tau = *settings.tau;  // set by hand
  }
  // For comparison: the notebooks' other strategies, and the one view that is best for all classes.
  for (const Gate& variant : notebook_gates()) {
    selection.gates.push_back(choose_gate(outputs, split, settings.metric, variant));
    selection.gates.back().name = variant.name;
  }
  selection.pair_ranking = rank_pairs(outputs, split.validation);
  return selection;
}

Evaluation evaluate_on_test_samples(const Outputs& outputs, const Split& split,
                                    const Selection& selection) {
  Evaluation evaluation = new_evaluation(outputs.set, split);
  evaluation.add("single_view", single_view(outputs, split.test));
  evaluation.add("random_view", random_view(outputs, split.test));
  evaluation.add("best_pair", fixed_pair(outputs, split.test, selection.pair_ranking));
  evaluation.add("all_views", all_views(outputs, split.test));
  evaluation.add("oracle_pair", oracle_pair(outputs, split.test));

  for (Gate gate : selection.gates) {
    // 4. Stage 2. If a test sample's uncertainty is above tau, the gate takes the best view of the
    //    predicted class, and averages the two predictions. Adding its decisions scores them.
    gate.fusion = outputs.fusion;
    evaluation.add(gate.name, replay(gate, outputs, split.test));

    // The paper's own protocol, for its Fig. 4 and its tables: every tau, on the test samples.
    if (gate.name == gate.metric) evaluation.add_sweep(gate, sweep_tau(gate, outputs, split.test));
  }
  return evaluation;
}

Evaluation score_with_gates(const Outputs& outputs, const Split& split, const Settings& settings) {
  Selection selection = select_views(outputs, split, settings);
  add_promise(selection, outputs, split.validation, settings, /*trained_here=*/false);
  return selection.evaluate(outputs, split, settings);
}

namespace {

// The head never sees an extra view in training.
void train(Experiment& experiment) {
  train_classifier(experiment, default_views(experiment.data, experiment.split.train));
}

Selection select(Experiment& experiment) {
  const Split samples = experiment.split.without_test();
  const Settings& settings = experiment.model.settings;
  const Outputs outputs = experiment.outputs(samples);
  Selection selection = select_views(outputs, samples, settings);
  add_promise(selection, outputs, samples.validation, settings, settings.trains_head());
  return selection;
}

}  // namespace

extern const Recipe kPaperRecipe = {.name = "paper", .train = train, .select = select};

}  // namespace mvtta
