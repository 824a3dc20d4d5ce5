// A test of one rule: could more than the promised share of its answers be wrong? The groups are
// the independent units. docs/promise.md has the method, and what it assumes.
#pragma once

#include "method/promise/deferring.h"
#include "method/promise/rules.h"

namespace mvtta {

// The p-value: a bound on the chance of tallies as good as these, from a rule that breaks the
// promise. Where each sample is a group, it is the exact binomial tail.
double chance_of_luck(const Tallies& groups, const Promise& promise);

// About how many groups like these would bring that chance down to `level`, or 0 if none would.
Index groups_needed(const Tallies& groups, const Promise& promise, double level);

}  // namespace mvtta
