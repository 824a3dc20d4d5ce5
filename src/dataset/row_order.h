// The order of a data set's rows, which a file of features must share.
#pragma once

#include <utility>

#include "method/samples.h"

namespace mvtta {

using Places = std::vector<std::pair<Index, Index>>;  // the (sample, view) of each row

// Each sample in turn, with its views in their order.
Places sample_by_sample(const SampleSet& set);

// The rows in the order that they have.
Places row_by_row(const SampleSet& set);

// A manifest's views come in the order in which its rows first name them. If that would be the
// wrong one, the first row of each view moves to the front. Otherwise no row moves.
Places with_views_in_order(Places places);

}  // namespace mvtta
