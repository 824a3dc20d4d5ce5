// The public library: a Predictor behind an interface that names none of our other headers.
#include "mvtta/classifier.h"

#include "jobs/in_memory.h"
#include "jobs/jobs.h"

namespace mvtta {
namespace {

Image from_frame(const Frame& frame, const Preprocessing& how) {
  const Index pixels = static_cast<Index>(frame.width) * frame.height;
  if (frame.width < 1 || frame.height < 1 || pixels > kMaxImagePixels ||
      std::ssize(frame.pixels) != pixels * 3) {
    fail(frame.pixels.size(), " bytes are no RGB frame of ", frame.width, " x ", frame.height);
  }
  DecodedImage borrowed{{frame.width, frame.height}};
  borrowed.pixels.reset(frame.pixels.data(), [](const std::uint8_t*) {});
  return job::prepared(borrowed, how);
}

}  // namespace

struct Classifier::State {
  Predictor predictor;
};

Classifier::Classifier(const fs::path& model, const ClassifierOptions& options)
    : state_(new State{job::predict({.model = model,
                                     .weights = options.weights,
                                     .device = options.device,
                                     .precision = options.precision})}) {}

Classifier::Classifier(Classifier&&) noexcept = default;
Classifier& Classifier::operator=(Classifier&&) noexcept = default;
Classifier::~Classifier() = default;

const Names& Classifier::classes() const { return state_->predictor.model().classes; }
const Names& Classifier::views() const { return state_->predictor.model().views; }

Answer Classifier::give(const std::string& view, const fs::path& image) {
  if (image.empty()) fail("the path of the view ", view, " is empty");
  return state_->predictor.give({{view, {.file = image}}});
}

Answer Classifier::give(const std::string& view, const Frame& frame) {
  return state_->predictor.give(
      {{view, {.frame = [&](const Preprocessing& how) { return from_frame(frame, how); }}}});
}

Answer Classifier::skip(const std::string& view) {
  return state_->predictor.give({{view, GivenView()}});
}

}  // namespace mvtta
