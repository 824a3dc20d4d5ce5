// The results in words and tables, for the terminal and for the report.
#pragma once

#include "recipes/audit.h"
#include "report/draw/table.h"

namespace mvtta {

// "81.3 to 97.1", with each end as `cell` shows it.
std::string range(const Interval& interval, Cell (*cell)(double));

// The data, the network and the split, in one line.
std::string setting(const Results& results);

// The headline policy's accuracy, views and gain, with their intervals.
std::string headline(const Results& results);

// What a reader must know of a threshold that came from --tau.
std::string by_hand_sentence(const Results& results);

// Every policy, with nothing chosen on test labels.
Table policy_table(const Results& results);

// The same for a program to read, with one number in each cell.
Table policy_numbers(const Results& results);

// How often the headline policy took each sequence of views, for the commonest ones.
Table views_taken_table(const Results& results);

// Stage 1's table S, and each class's best view.
Table votes_table(const SampleSet& set, const std::string& metric, const Votes& votes);

// The paper's Tables 1 and 2, which choose tau on the test labels.
Table paper_table_1(const Results& results);
Table paper_table_2(const Results& results);

// What `train` and `select` print.
Table training_table(const std::vector<Epoch>& training);
std::string selection_text(const Model& model);

// What `run`, `evaluate` and `score` print.
std::string results_text(const Results& results);

std::string audit_text(const std::vector<AuditRow>& rows);

// predictions.csv: for each test sample, the default view's answer and the final one. Under
// --max-error that may rest on more views than the headline policy's, which is then given too.
std::string predictions_csv(const Results& results);

}  // namespace mvtta
