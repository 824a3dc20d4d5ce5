// One model on one split of a data set. A recipe asks it for features and logits by the images'
// numbers, and so needs to know nothing of files, batches or the cache.
#pragma once

#include "features/embedder.h"
#include "method/metrics.h"
#include "recipes/model.h"
#include "training/head_training.h"

namespace mvtta {

class Experiment {
 public:
  // `source` gives the features of the data's images. Both must outlive the experiment.
  Experiment(const Dataset& data, FeatureSource& source, Split split, Model model)
      : data(data), split(std::move(split)), model(std::move(model)), source_(source) {}

  // The three steps. The first two are the recipe's, and change the model.
  void train();
  void select();
  Evaluation evaluate();

  Backend& backend() const { return source_.backend(); }
  const Embedder* checkpoint() const { return source_.backbone(); }  // null for given features
  FeatureRows features(const std::vector<Index>& images);
  LabelledRows examples(const LabelledImages& some) { return {features(some.images), some.labels}; }

  // The samples whose out-of-fold results can be trusted. A backbone that was fine-tuned, or a
  // checkpoint's own head, has seen the training samples, which leaves the validation samples.
  Subset calibration_samples() const;

  // Goes on training the model's one head on these images, together with its backbone.
  void fine_tune_backbone(const LabelledImages& training);

  // [images, classes], for every view of these samples. The rows of all other images are zero.
  Matrix logits_of(const Split& samples);

  // What the model says of these samples: those logits, unless a recipe brings its own, and
  // uncertainties where they decide something.
  Outputs outputs(const Split& samples, Matrix logits = {});

  // The metric's value for each image that `images_to_score` names, and zero for the others.
  std::vector<double> uncertainties(const Metric& metric, const Split& samples,
                                    const Matrix& logits);

  // The same for any images.
  std::vector<double> uncertainties_of(const Metric& metric, const std::vector<Index>& chosen,
                                       const Matrix& logits);

  const Dataset& data;
  const Split split;
  Model model;

  // Logits [images, classes] that a recipe's `train` may leave for its `select`.
  Matrix out_of_fold_logits;

  // Under a metric's name, its values for all of the split's images, where they were slow to
  // measure and depend on no logits. `uncertainties` gives these rather than measure them again.
  std::map<std::string, std::vector<double>> measured;

 private:
  // The job's source of features, or else the model's fine-tuned backbone.
  FeatureSource& source();

  // The images in one list for each of the model's heads, which reads them.
  std::vector<std::vector<Index>> images_by_head(const std::vector<Index>& images) const;

  FeatureSource& source_;
  std::optional<Embedder> fine_tuned_;
};

// A model that is yet to be trained. `weights` says where the source's backbone came from.
Model new_model(const SampleSet& set, FeatureSource& source, const Settings& settings,
                const std::string& weights);

}  // namespace mvtta
