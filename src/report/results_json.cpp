#include "report/results_json.h"

#include <nlohmann/json.hpp>

#include "method/evaluation/slider.h"
#include "recipes/recipe.h"
#include "report/per_class.h"
#include "report/promise.h"
#include "report/seeds.h"
#include "report/unknown.h"

namespace mvtta {

using Json = nlohmann::ordered_json;

// The JSON library finds these by their name and their argument's type.
static void to_json(Json& json, const Interval& interval) { json = {interval.low, interval.high}; }

static void to_json(Json& json, const SplitSizes& sizes) {
  json = {{"train", sizes.train}, {"val", sizes.validation}, {"test", sizes.test}};
}

static void to_json(Json& json, const SweepPoint& point) {
  json = {{"tau", point.tau},
          {"accuracy", point.accuracy},
          {"mean_views", point.mean_views},
          {"random_accuracy", point.random_accuracy}};
}

static void to_json(Json& json, const CurvePoint& point) {
  json = {{"accuracy", point.accuracy},
          {"mean_views", point.mean_views},
          {"mean_cost", point.mean_cost}};
}

static void to_json(Json& json, const Stop& stop) {
  json = {{"threshold", stop.threshold ? Json(*stop.threshold) : Json()},
          {"accuracy", stop.accuracy},
          {"mean_views", stop.mean_views},
          {"fixed", stop.fixed},
          {"broken", stop.broken}};
}

NLOHMANN_JSON_SERIALIZE_ENUM(ThresholdSource, {{ThresholdSource::kValidation, "validation"},
                                               {ThresholdSource::kGoal, "goal"},
                                               {ThresholdSource::kDefault, "default"},
                                               {ThresholdSource::kHand, "hand"}})

static void to_json(Json& json, const Epoch& epoch) {
  json = {{"loss", epoch.loss}, {"validation_accuracy", epoch.validation_accuracy}};
}

static void to_json(Json& json, const PolicyResult& policy) {
  json = {{"accuracy", policy.accuracy},
          {"mean_views", policy.mean_views},
          {"accuracy_interval", policy.accuracy_interval},
          {"gain", policy.gain},
          {"gain_interval", policy.gain_interval},
          {"macro_precision", policy.macro_precision},
          {"macro_recall", policy.macro_recall},
          {"macro_f1", policy.macro_f1}};
}

namespace {

std::string text_of(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

void add_gate(Json& json, const SampleSet& set, double tau, const Votes& votes) {
  json["tau"] = tau;
  json["votes"] = votes;
  const Ranking ranking = rank_views(votes);
  // Appended as to a list, since looking each class up would take classes squared steps.
  Json::object_t best_views;
  for (Index c = 0; c < set.class_count(); ++c) {
    best_views.emplace_back(set.classes[c], set.views[ranking[c].front()]);
  }
  json["best_view"] = std::move(best_views);
}

// Folds that are `pooled` have no one gate, so theirs are given fold by fold.
Json evaluation_json(const Results& results, const Evaluation& evaluation, bool pooled) {
  Json policies = Json::object();
  for (const PolicyResult& policy : evaluation.policies) policies[policy.name] = policy;
  for (const GateResult& gate : evaluation.gates) {
    Json& entry = policies[gate.metric];
    entry["lowest_tau_accuracy"] = gate.lowest_tau_accuracy;
    entry["best_test_accuracy"] = gate.best_test_accuracy;
    if (pooled) continue;
    add_gate(entry, results.set, gate.tau, gate.votes);
    entry["test_sweep"] = gate.test_sweep;
  }
  if (!evaluation.curve.empty()) {
    Json& entry = policies[results.headline];
    entry["mean_cost"] = evaluation.mean_cost;
    if (evaluation.target_reachable) entry["target_reachable"] = *evaluation.target_reachable;
    entry["curve"] = evaluation.curve;
  }
  const bool papers = results.follows_paper();
  Json json = {
      {"samples", evaluation.samples},
      {"groups", evaluation.groups},
      {"policies", policies},
      {"paper_protocol_accuracy", papers ? Json(paper_protocol_accuracy(evaluation)) : Json()},
      {"paper_protocol_metrics", papers ? Json(paper_metrics_in(evaluation)) : Json::array()},
      {"training", evaluation.training},
      {"notes", evaluation.notes}};
  if (evaluation.selective) json["selective"] = selective_json(*evaluation.selective);
  return json;
}

Json slider_json(const Results& results) {
  const Slider slider = slider_of(results);
  return {{"parameter", find_recipe(results.recipe).threshold_words.key},
          {"source", results.overall.threshold.source},
          {"chosen", slider.chosen},
          {"stops", slider.stops}};
}

// Where no view is left, the urge is not finite, which JSON writes as null.
Json walkthrough_json(const SampleSet& set, const Walkthrough& walk) {
  Json looks;
  for (const Walkthrough::Look& look : walk.looks) {
    Json merits = Json::object();
    for (const auto& [view, merit] : look.candidates) merits[set.views[view]] = merit;
    looks.push_back({{"view", set.views[look.view]},
                     {"alone", look.alone},
                     {"fused", look.fused},
                     {"urge", look.urge},
                     {"merits", merits}});
  }
  return {{"sample", set.samples[walk.sample].name},
          {"classes", items_at(set.classes, walk.classes)},
          {"threshold", walk.threshold},
          {"looks", looks}};
}

}  // namespace

std::string results_json(const Results& results) {
  Json json = {{"classes", results.set.classes}, {"views", results.set.views},
               {"recipe", results.recipe},       {"headline", results.headline},
               {"seed", results.seed},           {"options", results.options}};
  if (!results.backbone.empty()) json["backbone"] = results.backbone;
  json.update(evaluation_json(results, results.overall, !results.folds.empty()));
  json["per_class"] = tests_only_unknown(results) ? Json::object() : per_class_json(results);
  if (!results.seeds.empty()) json["seeds"] = seeds_json(results);
  add_unknown(json, results);
  json["notes"] = results.notes();
  json["left_out"] = results.remarks.left_out;
  json["untested_classes"] = results.remarks.untested_classes;
  json["test_samples_unseen"] = results.test_samples_unseen;
  if (const std::optional<Walkthrough>& walk = results.overall.threshold.walkthrough) {
    json["walkthrough"] = walkthrough_json(results.set, *walk);
    json["slider"] = slider_json(results);
  }
  for (const Evaluation& fold : results.folds) {
    json["folds"].push_back(evaluation_json(results, fold, false));
  }
  return text_of(json);
}

std::string audit_json(const std::vector<AuditRow>& rows) {
  Json list;
  for (const AuditRow& row : rows) {
    const auto& paired = row.difference_interval;
    list.push_back({{"change", row.change},
                    {"source", row.source},
                    {"figure", row.figure},
                    {"before", row.before},
                    {"accuracy", row.accuracy},
                    {"accuracy_interval", row.interval},
                    {"difference_interval", paired ? Json(*paired) : Json()}});
  }
  return text_of({{"audit", list}});
}

std::string training_json(const std::vector<Epoch>& training) {
  return text_of({{"training", training}});
}

std::string selection_json(const Model& model) {
  Json json = {{"classes", model.classes}, {"views", model.views}};
  for (const Gate& gate : model.selected().gates) {
    add_gate(json["policies"][gate.name], {model.classes, model.views}, gate.tau, gate.votes);
  }
  if (const auto& own = model.selected().own_policy)
    json["policies"][own->name] = own->summary_json();
  json["tau_by_hand"] = model.settings.tau.has_value();
  if (model.detector) json["novelty"] = unknown_threshold_json(model);
  if (const auto& deferring = model.selected().deferring)
    json["selective"] = selective_json(*deferring);
  return text_of(json);
}

}  // namespace mvtta
