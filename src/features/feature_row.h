// A view of one image's features, which may lie anywhere, such as in a mapped file.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/index.h"

namespace mvtta {

// Turns each feature x into (x - centre) / spread.
struct Rescaling {
  std::vector<float> centre;  // [features], as is the spread
  std::vector<float> spread;
};

// The values are float32 or, from a user's file, float16. Those are widened only as each row is
// used, since all of them together would take twice the memory.
class FeatureRow {
 public:
  FeatureRow() = default;
  FeatureRow(std::span<const float> values) : data_(values.data()), size_(values.size()) {}
  FeatureRow(const std::vector<float>& values) : FeatureRow(std::span(values)) {}
  explicit FeatureRow(std::span<const std::uint16_t> halves)
      : data_(halves.data()), size_(halves.size()), half_(true) {}

  Index size() const { return size_; }

  // The same row rescaled, which is also done only as it is used. So `how` must outlive it.
  FeatureRow rescaled(const Rescaling& how) const;

  // The values as float32: in the first size() places of `floats`, or in a new vector.
  void copy_to(std::span<float> floats) const;
  std::vector<float> values() const;

  // Fills `floats` with the values from `first` on.
  void copy_part(Index first, std::span<float> floats) const;

 private:
  const void* data_ = nullptr;
  const Rescaling* rescaling_ = nullptr;
  std::int32_t size_ = 0;
  bool half_ = false;
};

using FeatureRows = std::vector<FeatureRow>;

// Rows that mvtta computed itself, which are always float32.
using FloatRows = std::vector<std::span<const float>>;

}  // namespace mvtta
