#include "recipes/model.h"

#include <algorithm>

#include "core/progress.h"
#include "formats/sha256.h"
#include "recipes/promise.h"
#include "recipes/recipe.h"
#include "weights_tools/fingerprint.h"
#include "weights_tools/weights_file.h"

namespace mvtta {
namespace {

bool ranks_all(const std::vector<Index>& ranked, Index views) {
  return std::ranges::is_permutation(ranked, views_by_count(std::vector<Index>(views - 1)));
}

bool fits(const Gate& gate, Index classes, Index views) {
  if (gate.extra_views < 1 || std::ssize(gate.votes) != classes ||
      std::ssize(gate.ranking) != classes)
    return false;
  for (Index c = 0; c < classes; ++c) {
    if (std::ssize(gate.votes[c]) != views - 1 || !ranks_all(gate.ranking[c], views)) return false;
  }
  return find_metric(gate.metric) != nullptr;
}

// Whether the head's layers lead from one to the next, and end in so many classes.
bool fits(const Head& head, Index inputs, Index classes) {
  for (Index layer = 0; layer < head.layer_count(); ++layer) {
    const auto weight = head.tensors.find(concat("head.", layer, ".weight"));
    const auto bias = head.tensors.find(concat("head.", layer, ".bias"));
    if (weight == head.tensors.end() || bias == head.tensors.end()) return false;
    if (weight->second.shape() != Shape{bias->second.size(), inputs}) return false;
    inputs = bias->second.size();
  }
  return inputs == classes && head.dropout >= 0 && head.dropout < 1;
}

bool fits(const Selection& selection, Index classes, Index views) {
  const auto gate_fits = [&](const Gate& gate) { return fits(gate, classes, views); };
  return ranks_all(selection.pair_ranking, views) &&
         std::ranges::all_of(selection.gates, gate_fits);
}

bool all_differ(const std::vector<std::string>& names) {
  return std::set(names.begin(), names.end()).size() == names.size();
}

}  // namespace

void Model::check() const {
  find_recipe(settings.recipe);
  if (position_of(settings.metric, settings.metrics) < 0)
    fail("its `metrics` lack its `metric`, \"", settings.metric, '"');
  for (const std::string& name : settings.metrics) {
    if (find_metric(name) == nullptr) fail("there is no metric \"", name, '"');
  }
  Settings(settings).settle_metrics(metric_names());  // refuses any that it cannot have
  if (settings.given_features && !backbone.empty()) fail("it has a backbone, but takes features");
  const Index k = std::ssize(classes);
  const Index n = std::ssize(views);
  bool sound = k >= 2 && n >= 2 && all_differ(classes) && all_differ(views) &&
               heads.front().tensors.contains("head.0.weight") &&
               (heads.size() == 1 || std::ssize(heads) == n);
  for (const Head& head : heads) sound = sound && fits(head, heads.front().inputs(), k);
  if (!sound || (selection && !fits(*selection, k, n)))
    fail("its classes and views do not fit the rest of it");
  if (white_level != kWhiteLevelOfEachImage && (white_level < 0 || white_level > 65535))
    fail("its white level is not a 16-bit value");
}

WeightsRecord record_weights(const Weights& weights, const std::string& source) {
  return {weights.backbone(),    source,       weights.hash,
          weights.image_size(),  weights.mean, weights.deviation,
          weights.several_depths};
}

const Selection& Model::selected() const {
  if (!selection) fail("the model has not chosen its views yet: run `mvtta select MODEL DATA`");
  return *selection;
}

const Policy& Model::policy() const {
  if (selected().deferring) return *selected().deferring;
  if (selected().own_policy) return *selected().own_policy;
  return selected().gate(settings.metric);
}

void Model::use_metrics(const Settings& given) {
  refuse_other_policy(*this, given);
  Selection narrowed = selected();
  const std::string headline = settings.metric;
  settings.change_metrics(given, std::vector(settings.metrics));
  // Only a headline can be marked as set by hand, and no other row may pass for chosen.
  if (settings.tau && !narrowed.own_policy && settings.metric != headline) {
    settings.tau.reset();
    if (std::erase(settings.metrics, headline) > 0)
      warn(concat("the gate of ", headline, " is left out, since its tau was set by hand"));
  }
  std::erase_if(narrowed.gates,
                [&](const Gate& gate) { return position_of(gate.metric, settings.metrics) < 0; });
  selection = std::move(narrowed);
}

void Model::use_tau(const Settings& given) {
  if (!given.tau) return;
  settings.change_goals({.tau = given.tau});
  Selection changed = selected();
  if (changed.own_policy) changed.own_policy = changed.own_policy->with_threshold(*given.tau);
  for (Gate& gate : changed.gates) {
    if (!changed.own_policy && gate.name == settings.metric) gate.tau = *given.tau;
  }
  selection = std::move(changed);
}

Weights load_model_weights(const Model& model, const std::string& source) {
  const WeightsRecord& record = model.weights;
  if (source.empty() && fs::path(record.source).is_absolute() && !fs::exists(record.source)) {
    fail("the model's weights are not at ", record.source, ": give a copy with --weights");
  }
  const std::string& from = source.empty() ? record.source : source;
  Weights weights = load_weights(from);
  if (weights.hash != record.hash) {
    fail(from, ": these are not the weights that the model was trained on (hash ",
         weights.hash.substr(0, 12), ", not ", record.hash.substr(0, 12), " of ", record.source,
         ")");
  }
  weights.several_depths = record.several_depths;
  if (feature_count(weights) != model.heads.front().inputs())
    fail("the model's head does not fit ", from);
  return weights;
}

Weights tuned_weights(const Model& model, Weights checkpoint) {
  if (model.backbone.empty()) return checkpoint;
  for (const auto& [name, tensor] : model.backbone) {
    const auto old = checkpoint.tensors.find(name);
    if (old == checkpoint.tensors.end() || old->second.shape() != tensor.shape()) {
      fail("the model's tensor ", name, " does not fit its backbone");
    }
    old->second = tensor;
  }
  checkpoint.hash = sha256(checkpoint.hash + hash_tensors(model.backbone));
  return checkpoint;
}

}  // namespace mvtta
