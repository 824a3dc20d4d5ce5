// Follows a policy on logits that were computed beforehand, and scores its answers.
#pragma once

#include <map>

#include "method/matrix.h"
#include "method/policy.h"

namespace mvtta {

// All that a classifier says of a data set's images.
struct Outputs {
  const SampleSet& set;
  Matrix logits;  // [images, classes]
  // For each metric, a value for each image. Only those that `images_to_score` names are read.
  std::map<std::string, std::vector<double>> uncertainties;
  Fusion fusion = mean_probability;  // how this classifier's views are fused
};

// What a policy did with one sample.
struct Decision {
  Index sample = 0;              // position in SampleSet::samples
  std::vector<Index> views;      // those that were taken, in order
  Index answer = 0;              // the most probable class
  double probability = 0;        // of the answer
  double label_probability = 0;  // of the true class, for reports
  double weight = 1;             // below 1 where a policy draws one of several decisions at random
  bool deferred = false;         // handed to a person, so that `answer` is only a guess
};

using Decisions = std::vector<Decision>;

// The decision if the policy stopped after what has been seen.
Decision decide(const Policy& policy, const Seen& seen, const SampleSet& set, Index sample);

// The policy's decision for one sample, or for each of several. `after_each_view` may watch.
Decision replay(const Policy& policy, const Outputs& outputs, Index sample,
                const std::function<void(const Seen&)>& after_each_view = {});
Decisions replay(const Policy& policy, const Outputs& outputs, const Subset& samples);

inline bool is_right(const SampleSet& set, const Decision& decision) {
  return decision.answer == set.samples[decision.sample].label;
}

struct Score {
  double accuracy = 0;
  double mean_views = 0;
};

Score score(const SampleSet& set, const Decisions& decisions);

}  // namespace mvtta
