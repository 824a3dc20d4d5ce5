#include "dataset/sketch.h"

#include <algorithm>
#include <cmath>

#include "core/random_bits.h"

namespace mvtta {
namespace {

// Saved models hold sketches, so these two and the signs must stay as they are.
constexpr double kUnit = 10000;  // what a length of 1 becomes
constexpr std::uint64_t kSeed = 1;

}  // namespace

Sketch sketch_of(std::span<const float> row) {
  Sketch sketch{};
  std::array<double, std::tuple_size_v<Sketch>> sums{};
  double squared_length = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const double value = row[i];
    sums[i % sums.size()] += random_bits(kSeed, i) % 2 == 0 ? value : -value;
    squared_length += value * value;
  }
  for (std::size_t k = 0; k < sums.size() && squared_length > 0; ++k)
    sketch[k] = std::lround(kUnit * std::clamp(sums[k] / std::sqrt(squared_length), -3.0, 3.0));
  return sketch;
}

double distance_between(const Sketch& a, const Sketch& b) {
  double squared_distance = 0;
  for (std::size_t k = 0; k < a.size(); ++k) squared_distance += std::pow(a[k] - b[k], 2);
  return std::sqrt(squared_distance) / kUnit;
}

}  // namespace mvtta
