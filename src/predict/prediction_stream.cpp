#include "predict/prediction_stream.h"

#include <nlohmann/json.hpp>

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

Answer answer_line(Predictor& predictor, const std::string& line) {
  const Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  const auto is_path = [](const Json& value) { return value.is_string() || value.is_null(); };
  if (!json.is_object() || !std::all_of(json.begin(), json.end(), is_path)) {
    predictor.forget();
    fail("expected an object of views and paths, such as ",
         one_line({{predictor.model().views.front(), "image.jpg"}}));
  }
  GivenViews views;
  for (const auto& [view, path] : json.items())
    views[view] = {path.is_null() ? "" : path.get<std::string>()};
  return predictor.give(views);
}

}  // namespace

std::string prediction_json(const Model& model, const Answer& prediction, bool explain) {
  Json json = {{"label", prediction.label},
               {"probability", prediction.probability},
               {"views_used", prediction.views_used},
               {"next_view", value_or_null(prediction.next_view)},
               {"decision", value_or_null(prediction.decision)},
               {"novelty", value_or_null(prediction.novelty)},
               {"views_ignored", prediction.views_ignored}};
  // Appended as to a list, since looking each class up would take classes squared steps.
  Json::object_t probabilities;
  for (Index c = 0; c < std::ssize(model.classes); ++c) {
    probabilities.emplace_back(model.classes[c], prediction.probabilities[c]);
  }
  json["probabilities"] = std::move(probabilities);
  if (explain) json["explanation"] = prediction.explanation;
  return one_line(json);
}

Index serve_predictions(Predictor& predictor, std::istream& in, std::ostream& out, bool explain) {
  Index errors = 0;
  for (std::string line; out && std::getline(in, line);) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    try {
      out << prediction_json(predictor.model(), answer_line(predictor, line), explain);
    } catch (const Error& error) {
      out << one_line({{"error", error.what()}});
      ++errors;
    }
    out << '\n' << std::flush;
  }
  return errors;
}

}  // namespace mvtta
