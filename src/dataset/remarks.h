// What the figures of a run do not cover, and whatever else their reader must know of the data.
#pragma once

#include "dataset/catalog.h"
#include "method/evaluation/results.h"
#include "method/split.h"

namespace mvtta {

// The catalog's own remarks, and those on the splits, of which it also warns at once.
// `notes` are any further ones. It does not warn again of those that were `given` before.
Remarks remark_on(const Catalog& set, const std::vector<Split>& splits,
                  std::vector<std::string> notes = {}, const Names& given = {});

}  // namespace mvtta
