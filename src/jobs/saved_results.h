// Reads back the answers that `run`, `evaluate` or `score` left in a folder.
#pragma once

#include "formats/files.h"
#include "method/evaluation/paired.h"

namespace mvtta {

// Ends each message whose cause may be a name that has changed.
inline const char* const kSpreadsheetHint =
    "A spreadsheet that saves predictions.csv may alter names such as 1-2 or 1e5: then write the "
    "results again";

// A name_key that is also the same after a spreadsheet has saved 007 as 7.
std::string key_without_zeros(const std::string& name);

// A row of predictions.csv.
struct SavedAnswer {
  std::string sample;
  std::string key;  // what the sample is known by, in any result
  std::string group;
  std::string label;
  GivenAnswer answer;
};

struct SavedResults {
  std::string path;                  // as it was typed
  std::vector<SavedAnswer> answers;  // in the order of their keys, each of which occurs once
  Index most_views = 0;              // that the policy could take for a sample
  Names notes;                       // what a reader of its figures must know
};

// Takes a folder, whose predictions.csv must agree with its results.json, or such a table alone.
SavedResults read_saved_results(const std::string& path);

}  // namespace mvtta
