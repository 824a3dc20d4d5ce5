// The detector's part of a saved model. The keys and the tensors' names below are the format.
#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "recipes/novelty/detector.h"

namespace mvtta {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usual, mean, deviation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NoveltyScale, by_view, by_count)

namespace {

bool scales_views(const std::vector<Usual>& scales, Index views) {
  const auto sound = [](const Usual& usual) { return std::ranges::min(usual.deviation) > 0; };
  return std::ssize(scales) == views && std::ranges::all_of(scales, sound);
}

bool centres_fit(const ClassCentres& fitted, Index views, Index features) {
  const Shortening& shortening = fitted.shortening;
  const Index width = shortening.width();
  const Shape& shape = fitted.centres.shape();
  return shortening.plain > 0 && shortening.plain <= features &&
         shortening.shift.size() == features && shortening.scale.size() == features &&
         fitted.spacing.size() == 1 && fitted.factor.shape() == Shape{width, width} &&
         fitted.middles.shape() == Shape{views, width} && shape.size() == 3 && shape[1] > 0 &&
         shape == Shape{views, shape[1], width};
}

}  // namespace

Tensors NoveltyDetector::tensors() const {
  return {{"shift", centres.shortening.shift}, {"scale", centres.shortening.scale},
          {"factor", centres.factor},          {"middles", centres.middles},
          {"centres", centres.centres},        {"spacing", centres.spacing}};
}

// JSON has no infinity, so that threshold is written as null.
nlohmann::json NoveltyDetector::to_json() const {
  return {{"threshold", std::isinf(threshold) ? nlohmann::json() : nlohmann::json(threshold)},
          {"groups", groups},
          {"plain_features", centres.shortening.plain},
          {"scale", scale}};
}

NoveltyDetector read_detector(const nlohmann::json& json, Tensors tensors, const Model& model) {
  const nlohmann::json& threshold = json.at("threshold");
  NoveltyDetector detector = {
      {{tensors["shift"], tensors["scale"], json.at("plain_features")},
       tensors["factor"],
       tensors["middles"],
       tensors["centres"],
       tensors["spacing"]},
      json.at("scale"),
      threshold.is_null() ? std::numeric_limits<double>::infinity() : threshold.get<double>(),
      json.at("groups")};
  const Index views = std::ssize(model.views);
  if (!scales_views(detector.scale.by_view, views) ||
      !scales_views(detector.scale.by_count, views) ||
      !centres_fit(detector.centres, views, model.heads.front().inputs())) {
    fail("its `novelty` and its views do not fit the rest of it");
  }
  return detector;
}

}  // namespace mvtta
