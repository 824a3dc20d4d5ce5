#include "predict/prediction_stream.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/progress.h"
#include "predict/open_samples.h"

namespace mvtta {
namespace {

using Json = nlohmann::ordered_json;

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <class T>
Json value_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

void add_answer(Json& json, const Model& model, const Answer& answer, bool explain) {
  json["label"] = answer.label;
  json["probability"] = answer.probability;
  json["views_used"] = answer.views_used;
  json["next_view"] = value_or_null(answer.next_view);
  json["decision"] = value_or_null(answer.decision);
  json["novelty"] = value_or_null(answer.novelty);
  json["views_ignored"] = answer.views_ignored;
  // Appended as to a list, since looking each class up would take classes squared steps.
  Json::object_t probabilities;
  for (Index c = 0; c < std::ssize(model.classes); ++c) {
    probabilities.emplace_back(model.classes[c], answer.probabilities[c]);
  }
  json["probabilities"] = std::move(probabilities);
  if (explain) json["explanation"] = answer.explanation;
}

GivenViews views_in(const Json& request, const Model& model) {
  const auto is_path = [](const Json& value) { return value.is_string() || value.is_null(); };
  if (!request.is_object() || !std::all_of(request.begin(), request.end(), is_path)) {
    fail("expected an object of views and paths, such as ",
         one_line({{model.views.front(), "image.jpg"}}));
  }
  GivenViews views;
  for (const auto& [view, path] : request.items())
    views[view] = {path.is_null() ? "" : path.get<std::string>()};
  return views;
}

// A whole number of over 64 bits is read as a double, which may be the same for two of them.
bool can_be_id(const Json& id) {
  return id.is_number_float() ? std::abs(id.get<double>()) < 0x1p63 : id.is_primitive();
}

class Dialogue {
 public:
  Dialogue(Predictor& predictor, const StreamSettings& settings)
      : predictor_(predictor), explain_(settings.explain), waiting_(settings.waiting_bytes) {
    while (position_of(id_key_, predictor.model().views) >= 0) id_key_.insert(0, "_");
  }

  Json reply_to(const std::string& line) {
    Json request = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    Json reply = Json::object();
    try {
      const std::string id = move_id(request, reply);
      add_answer(reply, predictor_.model(), answer(id, request), explain_);
    } catch (const Error& error) {
      reply["error"] = error.what();
    }
    return reply;
  }

 private:
  // Returns the id as text. Lines without one share the id null.
  std::string move_id(Json& request, Json& reply) const {
    if (!request.contains(id_key_)) return one_line(nullptr);
    if (!can_be_id(request[id_key_])) fail(id_key_, " must be a string, or a number of 64 bits");
    reply[id_key_] = request[id_key_];
    request.erase(id_key_);
    return one_line(reply[id_key_]);
  }

  // A line that is not understood may have been meant to start a new sample. So the old one is
  // dropped, lest later views join it.
  Answer answer(const std::string& id, const Json& request) {
    std::optional<OpenSample> kept = waiting_.take(id);
    OpenSample sample = kept ? std::move(*kept) : answered_.take(id).value_or(OpenSample());
    const GivenViews views = views_in(request, predictor_.model());
    try {
      Answer answer = predictor_.give(views, sample);
      keep(id, std::move(sample), answer.next_view.has_value());
      return answer;
    } catch (const Error&) {
      if (!sample.views.empty()) keep(id, std::move(sample), /*waits=*/true);
      throw;
    }
  }

  void keep(const std::string& id, OpenSample sample, bool waits) {
    const bool dropped = (waits ? waiting_ : answered_).put(id, std::move(sample));
    if (waits && dropped && !std::exchange(has_warned_, true))
      warn("too many samples wait for a view, so those that have waited longest are forgotten");
  }

  Predictor& predictor_;
  bool explain_;
  std::string id_key_ = "id";  // unless a view has that name
  OpenSamples waiting_;
  // A client may send views that were not asked for, so the latest answered samples stay too.
  OpenSamples answered_{128'000'000, /*most_samples=*/1000};
  bool has_warned_ = false;
};

}  // namespace

std::string prediction_json(const Model& model, const Answer& prediction, bool explain) {
  Json json;
  add_answer(json, model, prediction, explain);
  return one_line(json);
}

Index serve_predictions(Predictor& predictor, std::istream& in, std::ostream& out,
                        const StreamSettings& settings) {
  Dialogue dialogue(predictor, settings);
  Index errors = 0;
  for (std::string line; out && std::getline(in, line);) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    const Json reply = dialogue.reply_to(line);
    errors += reply.contains("error");
    out << one_line(reply) << '\n' << std::flush;
  }
  return errors;
}

}  // namespace mvtta
