#include "recipes/novelty/novelty.h"

namespace mvtta {

std::optional<Novelty> novelty_of(const Model&, const Seen&, const FeatureRows&) {
  return std::nullopt;
}

}  // namespace mvtta
