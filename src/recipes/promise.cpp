#include "recipes/promise.h"

#include <nlohmann/json.hpp>

#include "core/format.h"
#include "core/progress.h"
#include "method/promise/certify.h"
#include "method/promise/selective.h"

namespace mvtta {
namespace {

// The policy that answers where nothing is promised.
std::shared_ptr<const Policy> plain_policy(const Selection& selection, const Settings& settings) {
  if (selection.own_policy) return selection.own_policy;
  return std::make_shared<Gate>(selection.gate(settings.metric));
}

Promise promise_of(const Settings& settings) {
  const Promise promise = {settings.max_error, settings.promised_confidence(),
                           settings.allowed_unknown_rate()};
  if (promise.max_error <= 0 || promise.max_error >= 1 || promise.confidence >= 1)
    fail("--max-error and --confidence must lie between 0 and 1");
  return promise;
}

nlohmann::json terms_of(const Promise& promise) {
  return {{"max_error", promise.max_error},
          {"confidence", promise.confidence},
          {"unknown_rate", promise.withheld}};
}

std::string what_data_lacks(const Promise& promise, const Certificate& certificate) {
  if (certificate.groups == 0) {
    return concat("no sample has the split \"val\", and the model may have been trained ",
                  "on the others. Mark about ", certificate.groups_needed,
                  " or more groups that it has not seen as \"val\"");
  }
  const std::string tested =
      concat(certificate.groups, " held-out group", certificate.groups == 1 ? "" : "s");
  if (certificate.groups_needed == 0) {
    return concat("in ", tested, ", even the surest answers are wrong too often. With no ",
                  "error at all, about ", fewest_groups(promise), " groups would do");
  }
  return concat("the data is too small. It has ", tested, ", and about ", certificate.groups_needed,
                " groups like those would do, which takes ",
                with_decimals(1.0 * certificate.groups_needed / certificate.groups, 1),
                " times as much data");
}

}  // namespace

void add_promise(Selection& selection, const Outputs& outputs, Subset samples,
                 const Settings& settings, bool trained_here) {
  if (settings.max_error == 0) return;
  if (!trained_here)
    std::erase_if(samples,
                  [&](Index i) { return outputs.set.samples[i].split == GivenSplit::kTrain; });
  const std::shared_ptr<const Policy> policy = plain_policy(selection, settings);
  const Promise promise = promise_of(settings);
  selection.deferring = std::make_shared<DeferringPolicy>(
      policy, outputs.set.view_count(), promise, certify(*policy, outputs, samples, promise));
}

void add_promise_results(const DeferringPolicy& policy, const Outputs& outputs, const Subset& test,
                         const Settings& settings, Evaluation& evaluation) {
  evaluation.selective = std::make_shared<SelectiveResult>(test_promise(policy, outputs, test));
  if (!policy.certificate.threshold) {
    evaluation.notes.push_back(why_not_certified(policy.promise, policy.certificate));
  } else if (settings.budget > 0 && *policy.certificate.threshold > 0) {
    evaluation.notes.emplace_back("the views that settle unsure samples come on top of --budget");
  }
}

std::string why_not_certified(const Promise& promise, const Certificate& certificate) {
  if (certificate.threshold) return "";
  std::string text =
      concat("an error of at most ", 100 * promise.max_error, "% cannot be certified with ",
             100 * promise.confidence,
             "% confidence, so every sample is deferred: ", what_data_lacks(promise, certificate));
  if (!certificate.error) return text;
  return concat(text, ". With none deferred, ", as_percent(*certificate.error),
                " of the held-out answers were wrong, which is no promise");
}

void warn_if_not_certified(const Model& model) {
  const auto& policy = model.selected().deferring;
  if (policy && !policy->certificate.threshold)
    warn("in the saved model, " + why_not_certified(policy->promise, policy->certificate));
}

void warn_if_nothing_is_promised(const Settings& given, const Settings& settings) {
  if (given.max_error == 1) warn("--max-error 1 means no promise. For 1%, write 0.01");
  warn_of_no_effect(given.confidence > 0 && settings.max_error == 0, "--confidence",
                    "without --max-error");
}

void refuse_other_policy(const Model& model, const Settings& given) {
  const auto& policy = model.selected().deferring;
  if (!policy) return;
  Settings changed = model.settings;
  changed.change_metrics(given, model.settings.metrics);
  const bool other_metric = !policy->metric.empty() && changed.metric != policy->metric;
  if (!other_metric && !given.tau) return;
  const std::string option = other_metric ? "--metric " + changed.metric : "--tau";
  throw UsageError(
      concat("the model's --max-error was tested on the policy as it was saved, and ", option,
             " would change that. Give it to `mvtta select`, which tests ",
             "the promise again, or end the promise with `mvtta select --max-error 1`"));
}

nlohmann::json promise_json(const DeferringPolicy& policy) {
  const Certificate& certificate = policy.certificate;
  return {{"policy", policy.name},
          {"tested_for", terms_of(policy.promise)},
          {"threshold", certificate.threshold ? nlohmann::json(*certificate.threshold) : nullptr},
          {"groups", certificate.groups},
          {"groups_needed", certificate.groups_needed},
          {"lacking_views", certificate.lacking_views}};
}

void read_promise(const nlohmann::json& json, Model& model) {
  Selection& selection = model.selection.value();
  const std::shared_ptr<const Policy> policy = plain_policy(selection, model.settings);
  if (json.at("policy") != policy->name) fail("its promise is for another policy than its own");
  if (json.at("tested_for") != terms_of(promise_of(model.settings))) {
    fail(
        "its promise was tested for ", json.at("tested_for").dump(),
        ", which its `options` no longer say. Put those back, and give new ones to `mvtta select`");
  }
  Certificate certificate = {std::nullopt, json.at("groups"), json.at("groups_needed"),
                             json.at("lacking_views")};
  if (!json.at("threshold").is_null()) certificate.threshold = json.at("threshold").get<double>();
  selection.deferring = std::make_shared<DeferringPolicy>(
      policy, std::ssize(model.views), promise_of(model.settings), std::move(certificate));
}

}  // namespace mvtta
