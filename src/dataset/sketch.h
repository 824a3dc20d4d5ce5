// A few numbers by which a row of features is recognised even after rounding. Features that are
// computed again, or saved as float16, differ in their last digits, and so in their hash.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace mvtta {

using Sketch = std::array<std::int16_t, 8>;

// The row is scaled to length 1. Its values are then dealt out to the eight places, and each is
// added there with a fixed random sign. That keeps distances: on average, two sketches are as far
// apart as their rows (Charikar, Chen and Farach-Colton 2002).
Sketch sketch_of(std::span<const float> row);

// About how far apart the rows are, as a share of their length.
double distance_between(const Sketch& a, const Sketch& b);

}  // namespace mvtta
