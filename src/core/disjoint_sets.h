// Sets of numbers that can be merged, such as groups that turn out to belong together.
#pragma once

#include <algorithm>
#include <vector>

#include "core/lists.h"

namespace mvtta {

// At first each number is a set of its own. A set is known by its lowest member, its root.
class DisjointSets {
 public:
  explicit DisjointSets(Index count) : parents_(numbers_below(count)) {}

  Index root(Index member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void merge(Index a, Index b) {
    const auto [low, high] = std::minmax({root(a), root(b)});
    parents_[high] = low;
  }

 private:
  std::vector<Index> parents_;
};

}  // namespace mvtta
