#include "method/policy.h"

namespace mvtta {

Index follow(const Policy& policy, const Camera& camera, Seen& seen,
             const std::function<void(const Seen&)>& after_each_view, Index first) {
  for (Index view = first; view != kNone; view = policy.next_view(seen)) {
    const std::optional<Logits> logits = camera(view);
    if (!logits) return view;
    std::erase(seen.available, view);
    seen.views.push_back(view);
    seen.logits.push_back(*logits);
    if (after_each_view) after_each_view(seen);
  }
  return kNone;
}

}  // namespace mvtta
