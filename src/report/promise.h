// The promise of --max-error and how it fared: in words, as JSON and in the report.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "method/promise/selective.h"
#include "report/page.h"

namespace mvtta {

// Whole lines, or nothing where there is no promise: for `run` and its like, and for `select`.
std::string promise_text(const Results& results);
std::string promise_text(const DeferringPolicy* policy);

// `selective` in results.json, and in what `select` prints.
nlohmann::ordered_json selective_json(const SelectiveResult& result);
nlohmann::ordered_json selective_json(const DeferringPolicy& policy);

// How the promise fared under each of --seeds. It has no rows where there is no promise.
Table promise_by_seed(const Results& results);

void add_promise_section(Page& page, const Results& results);

}  // namespace mvtta
