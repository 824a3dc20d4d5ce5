#include "models/positions.h"

#include <algorithm>
#include <cmath>

namespace mvtta {
namespace {

// Keys' cubic filter: the weight of a sample at this distance. `a` is its slope at a distance of 1.
double cubic(double distance, double a) {
  const double x = std::abs(distance);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

// Along one axis, the share that each of the `from` old samples has in sample i of the `to` new
// ones.
std::vector<double> shares(Index from, Index to, Index i, const Resampling& how) {
  const double step = from / (to + how.offset);
  const double centre =
      how.align_corners ? i * (from - 1.0) / std::max<Index>(to - 1, 1) : (i + 0.5) * step - 0.5;
  const double spread = how.antialias ? std::max(step, 1.0) : 1;
  std::vector<double> result(from);
  double sum = 0;
  for (auto j = static_cast<Index>(std::ceil(centre - 2 * spread)); j < centre + 2 * spread; ++j) {
    // Past the edge, the plain filter repeats the last sample, and the antialiasing one stops.
    const Index inside = std::clamp<Index>(j, 0, from - 1);
    if (how.antialias && inside != j) continue;
    const double weight = cubic((j - centre) / spread, how.antialias ? -0.5 : -0.75);
    result[inside] += weight;
    sum += weight;
  }
  for (double& share : result) share /= sum;
  return result;
}

// Resizes the middle axis of [outer, from, inner].
std::vector<double> resized(const std::vector<double>& x, Index from, Index to, Index inner,
                            const Resampling& how) {
  const Index outer = std::ssize(x) / (from * inner);
  std::vector<double> y(outer * to * inner);
  for (Index i = 0; i < to; ++i) {
    const std::vector<double> share = shares(from, to, i, how);
    for (Index j = 0; j < from; ++j) {
      for (Index o = 0; share[j] != 0 && o < outer; ++o) {
        for (Index k = 0; k < inner; ++k)
          y[(o * to + i) * inner + k] += share[j] * x[(o * from + j) * inner + k];
      }
    }
  }
  return y;
}

}  // namespace

Index grid_side(Index tokens) {
  const Index side = std::lround(std::sqrt(std::max<Index>(tokens - 1, 0)));
  return 1 + side * side == tokens ? side : 0;
}

Tensor resample_positions(const Tensor& positions, Index side, const Resampling& how) {
  const Index old_side = grid_side(positions.shape()[1]);
  const Index width = positions.shape()[2];
  if (old_side == side) return positions;
  const std::span<const float> patches = positions.values().subspan(width);
  std::vector<double> grid(patches.begin(), patches.end());
  grid = resized(grid, old_side, side, width, how);         // across
  grid = resized(grid, old_side, side, side * width, how);  // down
  std::vector<float> values(positions.data(), positions.data() + width);
  values.insert(values.end(), grid.begin(), grid.end());
  return {{1, 1 + side * side, width}, std::move(values)};
}

}  // namespace mvtta
