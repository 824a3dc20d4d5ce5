// Many samples are open at once. In each round, every one of them gets the view that it asks for,
// and those that are then content give their places to new ones. So the batches stay full, and
// memory holds the features of the open samples alone.
#include "predict/batches.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/threads.h"
#include "formats/csv.h"

namespace mvtta {
namespace {

// As many as fit in 256 MB if each takes every view. A power of two makes whole batches.
Index most_open_samples(const Model& model) {
  const Index floats = model.heads.front().inputs() + 2 * std::ssize(model.classes);
  const std::size_t bytes = model.views.size() * floats * sizeof(float);
  return std::bit_floor(std::clamp<std::size_t>((256 << 20) / bytes, 16, 1024));
}

class Rounds {
 public:
  Rounds(const SampleSet& set, FeatureReader& reader, Observer& observer)
      : set_(set), reader_(reader), observer_(observer), answers_(set.samples.size()) {}

  std::vector<SampleAnswer> play_all() {
    const Index places = most_open_samples(observer_.model());
    for (Index next = 0; next < std::ssize(answers_) || !open_.empty();) {
      while (next < std::ssize(answers_) && std::ssize(open_) < places) admit(next++);
      play_one();
    }
    return std::move(answers_);
  }

 private:
  struct Open {
    Index sample;
    Inquiry inquiry;
    bool done = false;
  };

  void admit(Index number) {
    const Sample& sample = set_.samples[number];
    answers_[number] = {sample.name, set_.classes[sample.label]};
    std::vector<Index> views = numbers_below(set_.view_count());
    std::erase_if(views, [&](Index view) { return !sample.has(view); });
    try {
      open_.push_back({number, Inquiry(observer_.model(), std::move(views))});
    } catch (const Error& error) {
      answers_[number].errors.emplace_back(error.what());
      progress_.advance();
    }
  }

  void play_one() {
    std::vector<Index> images(open_.size());
    std::ranges::transform(open_, images.begin(), [&](const Open& open) {
      return set_.samples[open.sample].images[open.inquiry.wanted()];
    });
    const std::vector<Reading> readings = reader_.read(images, progress_);
    const std::vector<Observed> observed = observe(images, readings);
    parallel_for(std::ssize(open_),
                 [&](Index i) { go_on(open_[i], observed[i], readings[i].error); });
    std::erase_if(open_, [](const Open& open) { return open.done; });
    progress_.add_steps(std::ssize(open_));  // each of these asks for one more image
  }

  // Each view's images go through its head together. One that was not read gets null.
  std::vector<Observed> observe(const std::vector<Index>& images,
                                const std::vector<Reading>& readings) {
    std::map<Index, std::vector<Index>> places_by_view;
    for (Index i = 0; i < std::ssize(open_); ++i) {
      if (readings[i].error.empty()) places_by_view[open_[i].inquiry.wanted()].push_back(i);
    }
    std::vector<Observed> observed(open_.size());
    for (const auto& entry : places_by_view) {
      const std::vector<Index>& places = entry.second;
      FeatureRows features;
      for (const Index i : places) features.emplace_back(readings[i].features);
      const auto nudge = [&](const Head& head) {
        return reader_.odin_logits(items_at(images, places), head, progress_);
      };
      const std::vector<Observed> some = observer_.observe(entry.first, features, nudge);
      for (Index i = 0; i < std::ssize(places); ++i) observed[places[i]] = some[i];
    }
    return observed;
  }

  // An image that cannot be read is a view that cannot be taken.
  void go_on(Open& open, const Observed& observed, const std::string& why_not) {
    SampleAnswer& result = answers_[open.sample];
    if (!observed) result.errors.push_back(why_not);
    try {
      observed ? open.inquiry.take(observed) : open.inquiry.do_without();
      if (open.inquiry.wanted() != kNone) return;
      result.answer = open.inquiry.answer();
      result.answer->probabilities = Probabilities();
      if (result.decision() == "defer") {
        if (std::string why = open.inquiry.why_untested(); !why.empty())
          result.errors.push_back(std::move(why));
      }
    } catch (const Error& error) {
      result.errors.emplace_back(error.what());
    }
    open.done = true;
  }

  const SampleSet& set_;
  FeatureReader& reader_;
  Observer& observer_;
  std::vector<SampleAnswer> answers_;
  std::vector<Open> open_;
  Progress progress_{"Images", std::ssize(answers_)};  // at least one for each sample
};

}  // namespace

std::vector<SampleAnswer> answer_in_batches(const SampleSet& set, FeatureReader& reader,
                                            Observer& observer) {
  return Rounds(set, reader, observer).play_all();
}

std::string answers_csv(const std::vector<SampleAnswer>& answers) {
  std::string text = csv_row({"sample", "label", "probability", "decision", "novelty", "views_used",
                              "given_label", "error"});
  for (const SampleAnswer& row : answers) {
    const Answer answer = row.answer.value_or(Answer{.probability = NAN});
    text += csv_row({row.sample, answer.label, answer.probability, row.decision(),
                     answer.novelty.value_or(NAN), joined(answer.views_used, " + "),
                     row.given_label, joined(row.errors, "; ")});
  }
  return text;
}

}  // namespace mvtta
