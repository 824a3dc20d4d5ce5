// The folder that a job's --out names, and the results that go there.
#pragma once

#include "jobs/workspace.h"
#include "recipes/experiment.h"

namespace mvtta {

// Null without --out. Open it before the long work, so that a folder that cannot be written is
// found out at once.
std::unique_ptr<OutputFolder> open_output(const JobOptions& options, const std::string& kind);

// Keeps the output from replacing what the job reads, and refuses now what would be refused at the
// end for a file of one of these names.
void guard_output(OutputFolder& out, const JobOptions& options, const Workspace& workspace,
                  const std::vector<fs::path>& names);

// The same for the results and logits of `run` or `evaluate`, and these further names.
void guard_results(OutputFolder& out, const JobOptions& options, const Workspace& workspace,
                   std::vector<fs::path> names = {});

// Writes logits.csv, or the table of one fold, unless --no-logits was given.
void write_logits(const OutputFolder& out, const JobOptions& options, Experiment& experiment,
                  Index fold = 0);

// Writes results.json, predictions.csv and the report, and moves them in together with anything
// that was written before. The workspace, if there is one, gives the report its thumbnails.
void commit_results(OutputFolder& out, const JobOptions& options, const Results& results,
                    const Workspace* workspace);

}  // namespace mvtta
