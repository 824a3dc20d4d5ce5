// A trained model, and the folder that keeps it (see docs/commands.md).
#pragma once

#include <optional>

#include "dataset/split_record.h"
#include "dataset/splits.h"
#include "formats/files.h"
#include "formats/output_folder.h"

#include "models/head.h"
#include "recipes/selection.h"

namespace mvtta {

// The checkpoint is large and public, so a model names it rather than holds it.
struct WeightsRecord {
  std::string backbone;
  std::string source;  // a path or a Hugging Face name
  std::string hash;
  // Its preprocessing, for the reader. The hash covers these.
  Index image_size = 0;
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};
  bool several_depths = false;  // as in Weights
};

WeightsRecord record_weights(const Weights& weights, const std::string& source);

struct NoveltyDetector;  // in novelty/detector.h

struct Model {
  std::vector<std::string> classes;
  std::vector<std::string> views;
  Settings settings;
  WeightsRecord weights;  // empty if the features are given
  bool upright = true;    // these two as in Preprocessing
  Index white_level = 0;

  // From `train`.
  SplitRecord split;
  Tensors backbone;         // fine-tuned tensors, which take the place of the checkpoint's
  std::vector<Head> heads;  // one for all views, or else one for each
  std::vector<Epoch> training;

  // From `select`.
  std::optional<Selection> selection;
  std::shared_ptr<const NoveltyDetector> detector;  // null in a model of format 3 or older

  const Head& head_of(Index view) const { return heads[heads.size() == 1 ? 0 : view]; }

  const Selection& selected() const;  // an Error if there is none

  // The one that answers: the recipe's own, or else the gate of the settings' metric. Under
  // --max-error it is a DeferringPolicy that follows that one.
  const Policy& policy() const;

  // Its file can be edited, so whatever is later used as a position is checked.
  void check() const;

  // Narrows the model to the `given` ones among the metrics that it has gates for.
  void use_metrics(const Settings& given);

  // Gives the policy that answers the `given` tau, if there is one.
  void use_tau(const Settings& given);
};

// Writes the model into `folder` of the output, which the caller then commits.
void write_model(const OutputFolder& out, const fs::path& folder, const Model& model);

// Rewrites what `select` changes, in a model that is already there.
void update_model(const fs::path& folder, const Model& model);

// Takes a model's folder, or the folder of a run.
fs::path model_folder(const fs::path& path);
Model read_model(const fs::path& path);

// The checkpoint that the model was trained on, from `source` if that is not empty. Any other is
// refused.
Weights load_model_weights(const Model& model, const std::string& source = "");

// The checkpoint with the model's fine-tuned tensors, if it has any, and a hash to match.
Weights tuned_weights(const Model& model, Weights checkpoint);

}  // namespace mvtta
