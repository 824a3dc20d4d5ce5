#include "recipes/settings.h"

#include <utility>

#include "core/error.h"
#include "method/metrics.h"

namespace mvtta {
namespace {

// Empty if a model with these settings has what the metric needs.
std::string why_off(const std::string& name, const Settings& settings) {
  const Metric* metric = find_metric(name);
  const Needs needs = metric != nullptr ? metric->needs : Needs::kNothing;
  if (needs == Needs::kNudgedLogits && settings.given_features) {
    return concat(metric->title, " (", name, ") is off: it sends a changed image through the ",
                  "backbone, and with --features there is neither");
  }
  if (needs == Needs::kDropoutPasses && !settings.trains_head()) {
    return concat(metric->title, " (", name, ") is off: it needs a head with dropout, and with ",
                  "--head checkpoint the head is one linear layer");
  }
  return "";
}

}  // namespace

Names Settings::changed_options() const {
  Names options;
  const auto add = [&](bool changed, const char* option, const auto& value) {
    if (changed) options.push_back(concat(option, ' ', value));
  };
  add(!trains_head(), "--head", head);
  add(trains_head() && epochs > 0, "--epochs", epochs);
  add(finetunes(), "--finetune", finetune);
  add(finetunes() && finetune_epochs > 0, "--finetune-epochs", finetune_epochs);
  add(finetunes() && finetune_rate > 0, "--finetune-rate", finetune_rate);
  add(tau.has_value(), "--tau", tau.value_or(0));
  add(budget > 0, "--budget", budget);
  add(target_accuracy > 0, "--target-accuracy", target_accuracy);
  add(unknown_rate.has_value(), "--unknown-rate", allowed_unknown_rate());
  add(max_error > 0, "--max-error", max_error);
  add(max_error > 0 && confidence > 0, "--confidence", confidence);
  add(!view_costs.empty(), "--view-cost", joined(view_costs, ","));
  add(!without.empty(), "--without", joined(without, ","));
  return options;
}

Names Settings::notes_on_metrics() const {
  Names notes;
  for (const std::string& name : metric_names()) {
    if (position_of(name, metrics) >= 0) continue;
    notes.push_back(why_off(name, *this));
    if (notes.back().empty()) return {};
  }
  return notes;
}

void Settings::settle_metrics(const Names& available, const Names& off_by_default) {
  if (metrics.empty()) {
    metrics = available;
    for (const std::string& name : off_by_default) std::erase(metrics, name);
    std::erase_if(metrics, [&](const std::string& name) { return !why_off(name, *this).empty(); });
  }
  if (metric.empty()) metric = position_of("entropy", metrics) >= 0 ? "entropy" : metrics.front();
  metrics.push_back(metric);
  for (const std::string& name : metrics) {
    if (const std::string why = why_off(name, *this); !why.empty()) throw UsageError(why);
    if (position_of(name, available) < 0) {
      throw UsageError(concat("no metric \"", name, "\" here: choose from ", joined(available)));
    }
  }
  // Each once, and in the order of `available`, however they were typed.
  const Names wanted = std::exchange(metrics, available);
  std::erase_if(metrics, [&](const std::string& name) { return position_of(name, wanted) < 0; });
}

void Settings::change_metrics(const Settings& given, const Names& available) {
  if (!given.metrics.empty()) metrics = given.metrics;
  if (!given.metric.empty() || position_of(metric, metrics) < 0) metric = given.metric;
  settle_metrics(available);
}

void Settings::change_goals(const Settings& given) {
  if (given.unknown_rate) unknown_rate = given.unknown_rate;
  if (given.max_error > 0) max_error = given.max_error;
  if (max_error == 1) max_error = confidence = 0;  // all may be wrong, which is no promise
  if (given.confidence > 0 && max_error > 0) confidence = given.confidence;
  if (!given.view_costs.empty()) view_costs = given.view_costs;
  tau = given.tau;
  if (!tau && given.budget == 0 && given.target_accuracy == 0) return;
  budget = given.budget;
  target_accuracy = given.target_accuracy;
}

void refuse_goals(const Settings& settings, const Names&) {
  if (settings.budget > 0 || settings.target_accuracy > 0 || !settings.view_costs.empty() ||
      !settings.without.empty()) {
    throw UsageError(
        "--budget, --target-accuracy, --view-cost and --without need --recipe adaptive");
  }
}

}  // namespace mvtta
