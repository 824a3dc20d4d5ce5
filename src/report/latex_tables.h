// The paper's two tables as LaTeX.
#pragma once

#include "method/evaluation/results.h"
#include "report/page.h"

namespace mvtta {

// Writes tables/paper-table-1.tex and paper-table-2.tex, and shows nothing.
void save_latex_tables(Page& page, const Results& results);

}  // namespace mvtta
