// A recipe is a way to get from features to heads and a policy. Nothing outside this folder asks
// which one it has. To add one, write its file and give it a row in recipes.cpp.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "recipes/paper.h"

namespace mvtta {

// What a report calls the parts of a recipe's training curve.
struct TrainingWords {
  std::string step = "epoch";
  std::string loss_title = "Training loss";
  std::string loss = "cross-entropy";
  std::string accuracy_title = "Validation accuracy";
  std::string caption = "The loss is the mean over each epoch's batches.";
};

// What a report calls the parts of a ThresholdRule. The defaults suit the paper's gate.
struct ThresholdWords {
  std::string key = "tau";      // in results.json
  std::string symbol = "τ";     // before a number
  std::string threshold = "τ";  // in a sentence
  std::string urge = "Its uncertainty";
  std::string fusion = "The mean of the two";
  std::string choice;  // why a view is chosen, where Stage 1's votes do not say
  std::string rule = "A sample gets a second view if its uncertainty is above the threshold τ.";
};

struct Recipe {
  std::string name;  // for --recipe, and of its own policy if it has one

  // Fills in the model's heads and its training curve. It reads no test sample, and neither does
  // `select`, which chooses how the views are taken.
  void (*train)(Experiment&);
  Selection (*select)(Experiment&);

  // The rest has defaults, which suit a recipe that answers through the paper's gate.

  // For `score`: chooses the views from another model's logits, and tests that choice.
  Evaluation (*score)(const Outputs&, const Split&, const Settings&) = score_with_gates;

  // Takes the place of `train` under --head checkpoint, where the model has its one head already.
  void (*adopt_head)(Experiment&) = [](Experiment&) {};

  // For a recipe whose `train` leaves out-of-fold logits: finds them again if they are not there.
  void (*find_out_of_fold_logits)(Experiment&) = [](Experiment&) {};

  // Throws a UsageError for settings that make no sense here. It is called before the long work.
  void (*check_settings)(const Settings&, const Names& views) = refuse_goals;

  // Warns of those options, as the user gave them, that have no effect here.
  void (*warn_of_idle_options)(const Settings& given) = [](const Settings&) {};

  Backbone backbone = kBackbones[0];  // unless the user names a backbone or its weights
  bool several_depths = false;        // as in Weights

  Names metrics_off_by_default;

  // For a recipe with a policy of its own: reads back what RecipePolicy::to_json wrote. It gives
  // null if that does not fit so many classes and views.
  std::shared_ptr<RecipePolicy> (*read_policy)(const nlohmann::json&, Index classes,
                                               Index views) = nullptr;
  std::string policy_title;        // in tables and legends
  std::string policy_description;  // for the report

  TrainingWords training_words;
  ThresholdWords threshold_words;

  bool has_policy() const { return read_policy != nullptr; }
};

Names recipe_names();
const Recipe& find_recipe(const std::string& name);  // an Error if there is none

// "Single view", "Entropy", ...: any policy's name in tables and legends.
std::string policy_title(const std::string& name);

}  // namespace mvtta
