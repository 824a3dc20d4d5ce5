// The public library: a trained model, asked step by step. Link with mvtta::mvtta.
// A failure throws a std::exception whose message is meant for the user.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace mvtta {

struct Answer {
  std::string label;  // provisional while there is a next view
  double probability = 0;
  std::vector<double> probabilities;  // in the order of Classifier::classes()
  std::vector<std::string> views_used;
  std::optional<std::string> next_view;  // none once the answer is final
  std::string explanation;               // each step, with its numbers
  // "answer", "defer" (hand it to a person) or "unknown"; none while there is a next view.
  std::optional<std::string> decision;
  std::optional<double> novelty;           // higher is stranger; none if the model cannot tell
  std::vector<std::string> views_ignored;  // given, but the model has not asked for them
};

// A camera's frame of any size: upright, in rows of red, green and blue bytes with no padding.
struct Frame {
  int width = 0;
  int height = 0;
  std::span<const std::uint8_t> pixels;
};

// As the program's options of the same names.
struct ClassifierOptions {
  std::string weights;  // by default, where the model says that they are
  std::string device = "auto";
  std::string precision = "strict";
};

// It holds one sample at a time, so give each thread a Classifier of its own.
class Classifier {
 public:
  // Takes the folder that `mvtta run --out` or `mvtta select` wrote.
  explicit Classifier(const std::filesystem::path& model, const ClassifierOptions& options = {});
  Classifier(Classifier&&) noexcept;
  Classifier& operator=(Classifier&&) noexcept;
  ~Classifier();

  const std::vector<std::string>& classes() const;
  const std::vector<std::string>& views() const;  // the default view first

  // The default view starts a new sample. Any other adds to the present one. A model that was
  // trained on `--features` takes, in place of an image, a .npy file of that view's features.
  Answer give(const std::string& view, const std::filesystem::path& image);
  Answer give(const std::string& view, const Frame& frame);

  // Says that a view of the present sample cannot be taken. To skip the default view starts a new
  // sample without it, which only a model of the adaptive recipe allows.
  Answer skip(const std::string& view);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mvtta
