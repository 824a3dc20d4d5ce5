// A policy that may decline to answer, so as to keep a promised error rate. docs/promise.md says
// what is promised and assumed, and certify.cpp finds the threshold.
#pragma once

#include <memory>

#include "method/policy.h"

namespace mvtta {

// With this confidence, at most `max_error` of the answers that are given are wrong.
struct Promise {
  double max_error = 0;
  double confidence = 0;
  double withheld = 0;  // the share of samples that may be called unknown, and so not be answered
};

// What labelled samples, which the classifier was not trained on, showed of a promise.
struct Certificate {
  // The least probability of an answer. Without one the promise was not shown: all is deferred.
  std::optional<double> threshold;
  Index groups = 0;  // that were tested
  // Without a threshold: about how many such groups would do, or 0 if they err too often for that.
  Index groups_needed = 0;
  std::vector<Index> lacking_views;  // those that some of the tested samples lacked
  std::optional<double> error;       // of the tested samples if none is deferred; it is not saved
};

// Follows another policy. Where that would answer with a probability below the threshold, it takes
// the best of the views that are left, and defers the sample once none is left.
class DeferringPolicy : public Policy {
 public:
  DeferringPolicy(std::shared_ptr<const Policy> policy, Index view_count, Promise promise,
                  Certificate certificate);

  Index next_view(const Seen& seen) const override;
  Index best_view(const Seen& seen) const override { return policy_->best_view(seen); }
  bool defers(const Seen& seen) const override;
  Probabilities belief(const Seen& seen) const override { return policy_->belief(seen); }
  Names explain(const Seen& seen, const SampleSet& names) const override;

  const Policy& followed() const { return *policy_; }

  // Empty, unless the sample lacks a view without which it is deferred however sure it is.
  std::string why_untested(const Seen& seen, const Names& views) const;

  const Promise promise;
  const Certificate certificate;

 private:
  bool is_sure(const Seen& seen) const;
  Index missed_view(const Seen& seen) const;

  std::shared_ptr<const Policy> policy_;
  Index view_count_;
};

}  // namespace mvtta
