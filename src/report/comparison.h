// What `compare` prints of two results.
#pragma once

#include "method/evaluation/paired.h"

namespace mvtta {

std::string comparison_text(const ResultsComparison& comparison);
std::string comparison_json(const ResultsComparison& comparison);

}  // namespace mvtta
