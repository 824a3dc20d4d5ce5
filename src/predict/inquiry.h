// One sample on its way to an answer. Every answer is made here, whether the views come one at a
// time or in batches from a data set, so the two cannot disagree.
#pragma once

#include "mvtta/classifier.h"
#include "predict/observer.h"

namespace mvtta {

// The paper's gate reads the default view's uncertainty. A policy without a metric can start from
// any view.
inline bool needs_default_view(const Model& model) { return !model.policy().metric.empty(); }

class Inquiry {
 public:
  // `available` has, in rising order, the views that might be taken. The model must outlive this.
  // Without the default view, it starts from `first` or else from the first that is available.
  Inquiry(const Model& model, std::vector<Index> available, Index first = kNone,
          bool explain = false);

  // The view that the policy asks for, or kNone once the answer is final.
  Index wanted() const { return wanted_; }

  // Either brings that view, or says that it cannot be taken. An Error means that the sample can
  // have no answer.
  void take(Observed observed);
  void do_without();

  Answer answer() const;

  // Empty, unless the model's promise does not cover a sample that lacks the views that this does.
  std::string why_untested() const;

 private:
  void start(Index first);

  const Model* model_;
  Seen seen_;
  std::vector<Observed> taken_;  // one for each of the views seen, whose logits lie here
  Index wanted_ = kNone;
  bool explain_;
  Names steps_;
};

}  // namespace mvtta
