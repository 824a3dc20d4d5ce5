// Classifies one sample step by step: give the views that you have, and get the answer or the next
// view to take. It serves `predict`, `predict --stream` and the public library.
#pragma once

#include "features/network.h"
#include "images/preprocess.h"
#include "predict/inquiry.h"

namespace mvtta {

// What is given of a view. With none of the three, the view cannot be taken.
struct GivenView {
  std::string file;  // an image or, for a model of given features, a .npy file of one row
  std::function<Image(const Preprocessing&)> frame;  // prepares an image that is in memory
  std::vector<float> features;  // finite ones, in memory, in place of the .npy file

  bool empty() const { return file.empty() && !frame && features.empty(); }
};

using GivenViews = std::map<std::string, GivenView>;  // by name

// All that has been given of one sample.
struct OpenSample {
  // It holds an image or features until the policy asks for it, and from then on the observation.
  struct View {
    Image image;
    std::vector<float> features;
    Observed observed;
  };

  std::map<Index, std::optional<View>> views;  // by number; nothing where one cannot be taken
  Index first = kNone;                         // the view that it started from

  bool has(Index view) const { return views.contains(view) && views.at(view); }
  Index bytes() const;  // roughly
};

class Predictor {
 public:
  // `checkpoint` comes from load_model_weights(). A model of given features has none.
  Predictor(std::shared_ptr<Backend> backend, Model model, std::optional<Weights> checkpoint);

  // The default view starts a new sample, even where it is said to be missing, and other views add
  // to the present one. An image goes through the network only if the policy asks for it, and only
  // once.
  Answer give(const GivenViews& views) { return give(views, present_); }

  // The same for a sample that the caller keeps, so that several can be open at once.
  Answer give(const GivenViews& views, OpenSample& sample);

  const Model& model() const { return observer_.model(); }

 private:
  std::optional<OpenSample::View> load(const GivenView& given) const;
  void store(const GivenViews& views, OpenSample& sample) const;
  Observed observe(Index number, OpenSample::View& view);

  std::shared_ptr<Backend> backend_;
  Observer observer_;
  std::optional<Network> network_;
  OpenSample present_;
};

}  // namespace mvtta
