#include "method/promise/deferring.h"

#include <algorithm>
#include <utility>

#include "core/format.h"

namespace mvtta {

DeferringPolicy::DeferringPolicy(std::shared_ptr<const Policy> policy, Index view_count,
                                 Promise promise, Certificate certificate)
    : promise(promise),
      certificate(std::move(certificate)),
      policy_(std::move(policy)),
      view_count_(view_count) {
  name = policy_->name;
  metric = policy_->metric;
}

bool DeferringPolicy::is_sure(const Seen& seen) const {
  return certificate.threshold && std::ranges::max(belief(seen)) >= *certificate.threshold;
}

// Without a threshold no view could settle a sample, so none is spent on trying.
Index DeferringPolicy::next_view(const Seen& seen) const {
  const Index wanted = policy_->next_view(seen);
  return wanted != kNone || !certificate.threshold || is_sure(seen) ? wanted : best_view(seen);
}

// A view that was wanted and could not be taken, although no tested sample lacked it, or kNone.
// The test then says nothing of the way that this sample went. To find it, we go that way again
// with those views on offer.
Index DeferringPolicy::missed_view(const Seen& seen) const {
  if (seen.views.front() != kDefaultView) return kDefaultView;
  std::vector<Index> offered = numbers_below(view_count_);
  std::erase_if(offered, [&](Index view) {
    return std::ranges::count(certificate.lacking_views, view) > 0 &&
           std::ranges::count(seen.views, view) + std::ranges::count(seen.available, view) == 0;
  });
  if (offered.size() == seen.views.size() + seen.available.size()) return kNone;
  Seen again = {offered, seen.uncertainty};
  Index wanted = kDefaultView;
  for (Index i = 0; i < std::ssize(seen.views) && wanted == seen.views[i]; ++i) {
    std::erase(again.available, wanted);
    again.views.push_back(wanted);
    again.logits.push_back(seen.logits[i]);
    wanted = next_view(again);
  }
  return wanted;
}

std::string DeferringPolicy::why_untested(const Seen& seen, const Names& views) const {
  const Index missed = certificate.threshold ? missed_view(seen) : kNone;
  if (missed == kNone) return "";
  return concat("the promise was not tested on samples that lack the view ", views[missed],
                ", so this one is deferred");
}

bool DeferringPolicy::defers(const Seen& seen) const {
  return !is_sure(seen) || missed_view(seen) != kNone;
}

Names DeferringPolicy::explain(const Seen& seen, const SampleSet& names) const {
  Names steps = policy_->explain(seen, names);
  if (policy_->next_view(seen) != kNone) return steps;
  if (!certificate.threshold) {
    steps.emplace_back("The promised error rate was not certified, so every sample is deferred");
    return steps;
  }
  const Index next = next_view(seen);
  std::string outcome;
  if (next != kNone) {
    outcome = concat(", so ", names.views[next], " is taken all the same");
  } else if (!is_sure(seen)) {
    outcome = ". No view is left, so the sample is deferred";
  } else if (const std::string why = why_untested(seen, names.views); !why.empty()) {
    outcome = ". But " + why;
  }
  steps.push_back(concat("The probability ", with_decimals(std::ranges::max(belief(seen)), 4),
                         is_sure(seen) ? " reaches" : " is below", " the promise's threshold, ",
                         with_decimals(*certificate.threshold, 4), outcome));
  return steps;
}

}  // namespace mvtta
