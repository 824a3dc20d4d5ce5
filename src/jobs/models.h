// What the jobs that train a model, or use a saved one, have in common.
#pragma once

#include "jobs/workspace.h"
#include "recipes/experiment.h"

namespace mvtta::job {

// The settings of a new model. ODIN takes three backbone passes for each head, so where several
// heads are trained it runs only if it is listed.
Settings settled(const JobOptions& options, bool several_heads);

// Under --head checkpoint, this also gives the data the checkpoint's classes.
Model untrained_model(const JobOptions& options, const Settings& settings, Workspace& workspace);

// The model that the options name.
Model saved_model(const JobOptions& options);

// What the reader of a model's figures must know of it.
Names notes_on_model(const Settings& settings, const Dataset& data, const Split& split);

// From the evaluation of one split or of each fold. The experiment is that of the last.
Results results_of(const JobOptions& options, const Experiment& experiment,
                   std::vector<Evaluation> evaluations, Remarks remarks);

}  // namespace mvtta::job
