// --max-error: puts the policy that answers behind a certified threshold, and keeps that in a
// model.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "method/promise/deferring.h"
#include "recipes/model.h"

namespace mvtta {

// Does nothing without --max-error. It must be the last step of a selection, since the promise is
// for the policy exactly as it then is. The samples' logits must be held out, so for a model that
// was not `trained_here`, those that the user marks "train" do not count.
void add_promise(Selection& selection, const Outputs& outputs, Subset samples,
                 const Settings& settings, bool trained_here);

// Adds what was answered and deferred, and notes on that.
void add_promise_results(const DeferringPolicy& policy, const Outputs& outputs, const Subset& test,
                         const Settings& settings, Evaluation& evaluation);

// Why nothing is promised and what would help, or else empty.
std::string why_not_certified(const Promise& promise, const Certificate& certificate);
void warn_if_not_certified(const Model& model);

// `settings` are those that will be used, after the `given` ones were taken in.
void warn_if_nothing_is_promised(const Settings& given, const Settings& settings);

// A UsageError if the model has a promise, and the `given` options would change its policy.
void refuse_other_policy(const Model& model, const Settings& given);

// For model.json. The model must have the rest of its selection already.
nlohmann::json promise_json(const DeferringPolicy& policy);
void read_promise(const nlohmann::json& json, Model& model);

}  // namespace mvtta
