// Predictions from paths, and as JSON (see docs/many-samples.md).
#pragma once

#include <iosfwd>

#include "predict/predictor.h"

namespace mvtta {

// One line, without its end.
std::string prediction_json(const Model& model, const Answer& prediction, bool explain);

struct StreamSettings {
  bool explain = false;
  Index waiting_bytes = 256'000'000;  // for all the samples that wait for a view
};

// Answers each line, such as {"id": 7, "front": "a.jpg", "top": null}, with a prediction or
// {"error": ...}, until the input ends. Each id has a sample of its own, and is echoed. Returns the
// number of errors.
Index serve_predictions(Predictor& predictor, std::istream& in, std::ostream& out,
                        const StreamSettings& settings = {});

}  // namespace mvtta
