// The sections that open a report, and teach how its result came about.
#pragma once

#include "method/evaluation/results.h"
#include "report/page.h"
#include "report/thumbnails.h"

namespace mvtta {

// The result in a sentence, how sure it is, and the notes that a reader must know.
void add_result(Page& page, const Results& results);

// One test sample, step by step through the policy that ran.
void add_walkthrough(Page& page, const Results& results, const Thumbnails& thumbnails);

// The slider for the threshold, beside the samples that were fixed and broken.
void add_slider(Page& page, const Results& results, const Thumbnails& thumbnails);

// A threshold as the page shows it. Those that take all views or none are infinite.
std::string threshold_text(double threshold, int digits);

}  // namespace mvtta
