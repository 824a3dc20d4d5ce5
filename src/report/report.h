// The HTML report of a run.
#pragma once

#include <map>
#include <string>

#include "formats/output_folder.h"
#include "method/evaluation/results.h"
#include "report/thumbnails.h"

namespace mvtta {

struct Report {
  std::string html;                          // needs no other file and no network
  std::map<std::string, std::string> files;  // its pictures in plots/ and its numbers in tables/
};

Report make_report(const Results& results, const Thumbnails& thumbnails);

// report.html, and those files beside it.
void write_report(const OutputFolder& out, const Results& results, const Thumbnails& thumbnails);

}  // namespace mvtta
