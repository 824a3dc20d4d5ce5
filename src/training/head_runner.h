// Trains and runs a head on features that were computed once.
#pragma once

#include <tuple>

#include "features/network.h"
#include "method/matrix.h"
#include "training/trainer.h"

namespace mvtta {

class HeadTrainer : public Trainer {
 public:
  HeadTrainer(Backend& backend, const Head& initial, const TrainingSettings& settings);

  // One pass over the rows in a new random order. Returns their mean loss.
  double train_epoch(const FeatureRows& rows, const std::vector<Index>& labels);

  // One step on at most `settings.batch` rows. Returns their mean loss before it.
  double train_step(const FeatureRows& rows, const std::vector<Index>& labels);

 private:
  Feed feed(const FeatureRows& rows) const;
};

// Runs a trained head. Each of its graphs is compiled when it is first needed, and then kept, so a
// stream of single images compiles nothing after the first.
class HeadRunner {
 public:
  HeadRunner(Backend& backend, Head head) : backend_(backend), head_(std::move(head)) {}

  // With dropout off. `take` gets each row's logits [classes] in turn, with the input of the last
  // layer.
  using Sink =
      std::function<void(std::span<const float> logits, std::span<const float> last_input)>;
  void run(const FeatureRows& rows, const Sink& take);

  // Those logits as a matrix [rows, classes]. They must be finite.
  Matrix logits(const FeatureRows& rows);

  // With dropout on. `take` gets each row's logits [passes, classes] in turn. Every row meets the
  // same masks, so its result depends on nothing but itself and the seed.
  void run_with_dropout(const FeatureRows& rows, Index passes, std::uint64_t seed,
                        const std::function<void(std::span<const float>)>& take);

  const Head& head() const { return head_; }

 private:
  Backend& backend_;
  Head head_;
  std::map<Index, Session> by_batch_;
  std::map<std::tuple<Index, Index, std::uint64_t>, Session> with_dropout_;  // batch, passes, seed
};

inline Matrix head_logits(Backend& backend, const Head& head, const FeatureRows& rows) {
  return HeadRunner(backend, head).logits(rows);
}

}  // namespace mvtta
