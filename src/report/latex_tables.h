// The tables that go into a paper, as LaTeX.
#pragma once

#include "method/evaluation/results.h"
#include "report/page.h"

namespace mvtta {

// Writes policies.tex, the paper's two tables and, for several seeds, seeds.tex into tables/.
void save_latex_tables(Page& page, const Results& results);

}  // namespace mvtta
