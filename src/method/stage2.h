// Stage 2: take the predicted class's best extra view, but only when unsure.
#pragma once

#include "method/policy.h"
#include "method/stage1.h"

namespace mvtta {

// If the default view's uncertainty u is above tau, the gate opens: it takes the view v[y] of the
// predicted class y, and answers (p_default + p_extra) / 2. Otherwise it answers p_default.
struct Gate : Policy {
  Votes votes;      // Stage 1's S, for reports
  Ranking ranking;  // Stage 1's v. Where a view is missing, the next in the ranking stands in
  double tau = 0;

  // The defaults are the paper's. Its notebooks vary all three.
  bool inclusive = false;    // opens at u = tau too
  Index extra_views = 1;     // how many an open gate takes
  bool keep_default = true;  // whether the default view is fused with them

  bool opens(double u) const { return inclusive ? u >= tau : u > tau; }

  Index next_view(const Seen& seen) const override;
  Index best_view(const Seen& seen) const override;
  Probabilities belief(const Seen& seen) const override;
  Names explain(const Seen& seen, const SampleSet& names) const override;
  const char* fusion_words() const override { return "The mean of the two"; }
};

// The two other strategies of the authors' notebooks, with their names and rules filled in: the
// best extra view in place of the default one, and the two best extra views beside it.
std::vector<Gate> notebook_gates();

}  // namespace mvtta
