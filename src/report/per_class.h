// The recall and precision of each class under the headline policy, for each kind of reader.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "method/evaluation/results.h"
#include "report/page.h"

namespace mvtta {

nlohmann::ordered_json per_class_json(const Results& results);

// A section of the report, with tables/per-class.csv.
void add_per_class(Page& page, const Results& results);

}  // namespace mvtta
