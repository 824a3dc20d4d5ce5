// A ViT learns an embedding for each place in a grid of patches. For images of another size than it
// was trained on, that grid is resized like a picture.
#pragma once

#include "core/tensor.h"

namespace mvtta {

// All libraries resize bicubically, but no two in the same way, and the features then differ by
// several per cent. These are the options of PyTorch's `interpolate`.
struct Resampling {
  bool align_corners = false;  // the outermost samples of both grids coincide, and not their edges
  bool antialias = false;      // the filter widens as the grid shrinks
  double offset = 0;           // the scale is (new side + offset) / old side
};

// The side of the grid that has one token fewer than this, or 0 if there is no such square.
Index grid_side(Index tokens);

// [1, 1 + old side², width] to [1, 1 + side², width]. The first row is the class token's, and
// stays.
Tensor resample_positions(const Tensor& positions, Index side, const Resampling& how);

}  // namespace mvtta
