#include "features/feature_row.h"

#include <algorithm>

#include "formats/stored_tensor.h"

namespace mvtta {
namespace {

// There are only 65,536 float16 values, and looking one up is quicker than converting it.
std::vector<float> every_half() {
  const ElementType& half = *find_element_type(&ElementType::numpy, "f2");
  std::vector<float> values(1 << 16);
  for (std::uint32_t bits = 0; bits < values.size(); ++bits) {
    const char bytes[] = {static_cast<char>(bits), static_cast<char>(bits >> 8)};
    values[bits] = half.read(bytes);
  }
  return values;
}

}  // namespace

FeatureRow FeatureRow::rescaled(const Rescaling& how) const {
  FeatureRow row = *this;
  row.rescaling_ = &how;
  return row;
}

void FeatureRow::copy_to(std::span<float> floats) const { copy_part(0, floats.first(size_)); }

void FeatureRow::copy_part(Index first, std::span<float> floats) const {
  const Index count = std::ssize(floats);
  if (half_) {
    static const std::vector<float> widened = every_half();
    const auto* halves = static_cast<const std::uint16_t*>(data_);
    for (Index i = 0; i < count; ++i) floats[i] = widened[halves[first + i]];
  } else {
    std::copy_n(static_cast<const float*>(data_) + first, count, floats.begin());
  }
  if (rescaling_ == nullptr) return;
  for (Index i = 0; i < count; ++i)
    floats[i] = (floats[i] - rescaling_->centre[first + i]) / rescaling_->spread[first + i];
}

std::vector<float> FeatureRow::values() const {
  std::vector<float> floats(size_);
  copy_to(floats);
  return floats;
}

}  // namespace mvtta
