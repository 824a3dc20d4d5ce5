// The steps of the paper's method. paper.cpp, which defines them, is the file to read first.
// Other recipes, `score` and the audit reuse them.
#pragma once

#include "recipes/experiment.h"

namespace mvtta {

// Step 1: trains the paper's head on these images, and then the backbone if that was asked for.
void train_classifier(Experiment& experiment, const LabelledImages& training);

// Steps 2 and 3 under one metric. `gate` may bring one of the notebooks' variants.
Gate choose_gate(const Outputs& outputs, const Split& split, const std::string& metric,
                 Gate gate = {});

// Those two steps under each of the settings' metrics.
Selection select_views(const Outputs& outputs, const Split& split, const Settings& settings);

// Step 4: the decisions of the gates and the baselines on the test samples.
Evaluation evaluate_on_test_samples(const Outputs& outputs, const Split& split,
                                    const Selection& selection);

// Steps 2 to 4, on the logits of a model that was trained elsewhere.
Evaluation score_with_gates(const Outputs& outputs, const Split& split, const Settings& settings);

}  // namespace mvtta
