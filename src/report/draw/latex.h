// A table as LaTeX, to be read into a paper with \input.
#pragma once

#include "report/draw/table.h"

namespace mvtta {

// A `table` environment that needs no package. Its caption is the title, and then the `remark`.
// All text stays text, whatever it holds.
std::string to_latex(const Table& table, const std::string& remark);

}  // namespace mvtta
