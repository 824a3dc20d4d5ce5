// What mvtta does, for any front to call: options in, values out. A job prints nothing but progress
// and warnings, and a failure is an Error whose message is meant for the user.
#pragma once

#include "jobs/options.h"
#include "method/evaluation/paired.h"
#include "predict/batches.h"
#include "predict/predictor.h"
#include "recipes/audit.h"

namespace mvtta::job {

// Trains, selects and evaluates, on one split or on each fold, and again for each further seed.
Results run(const JobOptions& options);

// The same three steps, one at a time, with the model saved in between.
Model train(const JobOptions& options);
Model select(const JobOptions& options);
Results evaluate(const JobOptions& options);

// Both stages and the evaluation, on logits from any other model. A column `u:<name>` is the metric
// <name>, and keeps its prefix if we compute something else under that name.
Results score(const JobOptions& options);

// The paired difference between two folders that those jobs wrote, or their predictions.csv.
ResultsComparison compare_results(const std::string& first, const std::string& second);

std::vector<AuditRow> audit(JobOptions options);

// A saved model, ready to answer one sample after another.
Predictor predict(const JobOptions& options);

// A saved model's answer for each sample of the data, which needs no labels. `out` is a CSV file.
std::vector<SampleAnswer> predict_data(const JobOptions& options);

struct Embedded {
  Index images = 0;    // in this process's share
  Index computed = 0;  // of those, how many were not in the cache
};

// Fills the cache with the data's features or, given a model, with ODIN's passes for it. Under
// mpirun or srun each process does its share. `take` may look at the rows before they are let go.
Embedded embed(const JobOptions& options, const std::function<void(const FloatRows&)>& take = {});

}  // namespace mvtta::job
