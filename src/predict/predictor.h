// Classifies one sample step by step: give the views that you have, and get the answer or the next
// view to take. It serves `predict`, `predict --stream` and the public library.
#pragma once

#include "features/network.h"
#include "images/preprocess.h"
#include "method/metrics.h"
#include "mvtta/classifier.h"
#include "recipes/model.h"
#include "training/head_runner.h"

namespace mvtta {

// What is given of a view. With neither of the two, the view cannot be taken.
struct GivenView {
  std::string file;  // an image or, for a model of given features, a .npy file of one row
  std::function<Image(const Preprocessing&)> frame;  // prepares an image that is in memory

  bool empty() const { return file.empty() && !frame; }
};

using GivenViews = std::map<std::string, GivenView>;  // by name

class Predictor {
 public:
  // `checkpoint` comes from load_model_weights(). A model of given features has none.
  Predictor(std::shared_ptr<Backend> backend, Model model, std::optional<Weights> checkpoint);

  // The default view starts a new sample, and other views add to the present one. An image goes
  // through the network only if the policy asks for it, and only once.
  Answer give(const GivenViews& views);

  // Drops the present sample.
  void forget() { views_.clear(); }

  const Model& model() const { return model_; }

 private:
  struct View {
    bool unavailable = false;
    std::optional<Image> image;
    std::vector<float> features;  // these three are computed when they are first needed
    std::vector<double> logits;
    std::optional<double> uncertainty;
  };

  View load(const GivenView& given) const;
  void store(const GivenViews& views);
  HeadRunner& head_of(Index view) { return heads_[heads_.size() == 1 ? 0 : view]; }
  std::optional<Logits> logits_of(Index view);
  double default_view_uncertainty(const Metric& metric);

  std::shared_ptr<Backend> backend_;
  Model model_;
  SampleSet names_;  // the model's classes and views
  std::optional<Network> network_;
  std::vector<HeadRunner> heads_;
  std::vector<View> views_;  // of the present sample
};

}  // namespace mvtta
