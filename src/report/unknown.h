// What was called unknown, and how well classes that the model lacks were told apart.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "recipes/model.h"
#include "report/page.h"

namespace mvtta {

// Whether every test sample is of a class that the model lacks. There is then no accuracy, and no
// AUROC.
bool tests_only_unknown(const Results& results);

// Adds `novelty`, for the test samples of known classes, and `unknown`, for those of others. Each
// is left out where there are none.
void add_unknown(nlohmann::ordered_json& json, const Results& results);

// The same as a section of the report, and as sentences and tables for the terminal.
void add_unknown(Page& page, const Results& results);
Names unknown_sentences(const Results& results);
std::vector<Table> unknown_tables(const Results& results);

// What `select` says of the threshold that it chose, as a line and as JSON.
std::string unknown_threshold_text(const Model& model);
nlohmann::ordered_json unknown_threshold_json(const Model& model);

}  // namespace mvtta
