// What --seeds reports: the mean and the spread of each figure over several runs.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "method/evaluation/results.h"
#include "report/page.h"

namespace mvtta {

// For these two, the results must have seeds.
Table spread_table(const Results& results);
nlohmann::ordered_json seeds_json(const Results& results);

// These two give nothing for results without seeds.
std::string seeds_text(const Results& results);
void add_seeds(Page& page, const Results& results);

}  // namespace mvtta
