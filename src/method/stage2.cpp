#include "method/stage2.h"

#include <algorithm>

#include "core/error.h"
#include "method/metrics.h"

namespace mvtta {

Index Gate::next_view(const Seen& seen) const {
  if (!opens(seen.uncertainty) || std::ssize(seen.views) > extra_views) return kNone;
  return best_view(seen);
}

Index Gate::best_view(const Seen& seen) const {
  const std::vector<Index>& best_views = ranking[argmax(seen.logits.front())];
  const auto best = std::ranges::find_first_of(best_views, seen.available);
  return best == best_views.end() ? kNone : *best;
}

Probabilities Gate::belief(const Seen& seen) const {
  return keep_default ? fusion(seen.logits) : without_default_view(fusion)(seen.logits);
}

std::vector<std::string> Gate::explain(const Seen& seen, const SampleSet& names) const {
  if (seen.views.size() > 1) return {};
  const bool open = opens(seen.uncertainty);
  const std::string comparison =
      concat("Its uncertainty (", find_metric(metric)->title, ") is ", seen.uncertainty,
             open ? ", above" : ", not above", " tau = ", tau, ", so the gate ",
             open ? "opens" : "stays shut");
  if (!open) return {comparison};

  const Index predicted = argmax(seen.logits.front());
  std::vector<std::string> counts;
  for (const Index view : ranking[predicted]) {
    counts.push_back(concat(names.views[view], ' ', votes[predicted][view - 1]));
  }
  const Index next = next_view(seen);
  return {comparison,
          concat("Training samples of ", names.classes[predicted],
                 " were surest in: ", joined(counts), ". ",
                 next == kNone ? "None of these can be taken"
                               : "The first that can be taken is " + names.views[next])};
}

std::vector<Gate> notebook_gates() {
  std::vector<Gate> gates(2);
  gates[0].name = "best_view_alone";
  gates[0].keep_default = false;
  gates[1].name = "two_best_views";
  gates[1].extra_views = 2;
  return gates;
}

}  // namespace mvtta
