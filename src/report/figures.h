// What a report shows of the results: pictures, each with the table of its numbers.
#pragma once

#include "method/evaluation/results.h"
#include "report/page.h"

namespace mvtta {

// The baselines and the headline policy, with the curve on which that lies.
Figure accuracy_against_views(const Results& results);

// Stage 1's table, for each metric.
Figures vote_maps(const Results& results);

// The paper's Fig. 4, for each metric.
Figures sweep_plots(const Results& results);

// Loss and validation accuracy by epoch, or nothing if there were no epochs.
Figures training_plots(const Results& results);

// Of the headline policy. With very many classes there is no picture, and the table lists the cells
// that are not empty.
Figure confusion_map(const Results& results);
Table commonest_mistakes(const Results& results, Index most);

// Accuracy against confidence in ten bins, for single view and the headline policy.
Figure calibration_plot(const Results& results);

}  // namespace mvtta
