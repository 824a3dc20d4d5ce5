// Answers every sample of a data set, with the views going through the network in batches.
#pragma once

#include "features/feature_reader.h"
#include "predict/inquiry.h"

namespace mvtta {

// What became of one sample.
struct SampleAnswer {
  std::string sample;
  std::string given_label;       // what the data calls it, if anything
  std::optional<Answer> answer;  // without `probabilities`, which would grow with the classes
  Names errors;                  // each image that could not be read, and why there is no answer

  // Empty if there is no answer.
  std::string decision() const { return answer ? answer->decision.value_or("") : ""; }
};

// One for each sample, in their order. The set's views must be the model's, but a sample may lack
// any of them. Only the images that the policy asks for are read.
std::vector<SampleAnswer> answer_in_batches(const SampleSet& set, FeatureReader& reader,
                                            Observer& observer);

// A header, and a row for each sample (see docs/many-samples.md).
std::string answers_csv(const std::vector<SampleAnswer>& answers);

}  // namespace mvtta
