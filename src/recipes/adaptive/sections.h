// Which depth knows most depends on the pictures. So a row of features is cut into sections, each
// is fitted apart, and their out-of-fold scores decide how much each one counts.
#pragma once

#include "training/ridge.h"

namespace mvtta {

// Shares out a row's parts, which have these widths, among at most eight sections. For a ViT, each
// depth gives two: the whole picture and its middle. For a ResNet or a VGG, each part is one.
std::vector<Section> sections_of(const std::vector<Index>& parts);

// The shares of least cross-entropy, none negative, and that cross-entropy after calibration.
Verdict judge_sections(const HeldOut& held_out);

}  // namespace mvtta
