// A policy decides, view by view, whether to look at a sample again and from where.
//
// There is one loop that follows a policy. The evaluation feeds it stored logits and `predict`
// feeds it live ones, so what is evaluated is what is served.
#pragma once

#include <functional>
#include <optional>

#include "method/probability.h"
#include "method/samples.h"

namespace mvtta {

// What is known of one sample so far.
struct Seen {
  std::vector<Index> available;  // the views that might still be taken
  double uncertainty = 0;        // of the default view, under the policy's metric
  std::vector<Index> views;      // those that were taken, in order: the default view first
  std::vector<Logits> logits;    // of each of those
};

struct Policy {
  virtual ~Policy() = default;

  // The view to take next, or kNone to answer now.
  virtual Index next_view(const Seen& seen) const = 0;

  // The view that it would take if it had to take one, or kNone if none is available.
  virtual Index best_view(const Seen& seen) const {
    return seen.available.empty() ? kNone : seen.available.front();
  }

  // Whether, once it wants no other view, it hands the sample to a person and gives no answer.
  virtual bool defers(const Seen&) const { return false; }

  // The probability of each class, given the views that were taken.
  virtual Probabilities belief(const Seen& seen) const { return fusion(seen.logits); }

  // Why next_view() is what it is, in a sentence for each step. For `predict --explain`.
  virtual Names explain(const Seen&, const SampleSet&) const { return {}; }
  virtual const char* fusion_words() const { return "Fused with the views before it"; }

  std::string name;    // in results: "single_view", "entropy", ...
  std::string metric;  // that it reads from Seen::uncertainty, or empty
  Fusion fusion = mean_probability;
};

// The way in which this policy fuses views, for others to use. The policy must outlive it.
inline Fusion fusion_of(const Policy& policy) {
  return [&policy](const std::vector<Logits>& views) { return policy.belief({.logits = views}); };
}

// Gives a view's logits, or nothing if its image has yet to be taken.
using Camera = std::function<std::optional<Logits>(Index view)>;

// Takes the `first` view, and then each view that the policy asks for. Returns kNone once the
// policy is content, or else the view that it is waiting for, from which a later call can go on.
// `after_each_view` may watch.
Index follow(const Policy& policy, const Camera& camera, Seen& seen,
             const std::function<void(const Seen&)>& after_each_view = {},
             Index first = kDefaultView);

}  // namespace mvtta
