// What a model keeps in order to tell unknown objects, and how `select` fits it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "recipes/experiment.h"
#include "training/class_centres.h"

namespace mvtta {

struct NoveltyDetector {
  ClassCentres centres;
  NoveltyScale scale;
  double threshold = 0;  // a sample of greater novelty is unknown; it may be infinite
  Index groups = 0;      // that the threshold rests on

  // `features` has a row for each of the views that were taken.
  Novelty operator()(const std::vector<Index>& views, const FeatureRows& features) const;

  // The two parts of a saved model. `read_detector` takes them back.
  Tensors tensors() const;
  nlohmann::json to_json() const;
};

// From the training and validation samples, under the settings' --unknown-rate.
NoveltyDetector fit_detector(Experiment& experiment);

// An Error unless it fits the model's views and features.
NoveltyDetector read_detector(const nlohmann::json& json, Tensors tensors, const Model& model);

// The novelty of each decision's sample, in the views that it took, under the sample's position.
std::map<Index, Novelty> novelty_of(Experiment& experiment, const Decisions& decisions);

}  // namespace mvtta
