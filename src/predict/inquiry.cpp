#include "predict/inquiry.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "method/promise/deferring.h"
#include "recipes/novelty/detector.h"

namespace mvtta {
namespace {

// "mug 0.6251, bowl 0.3728, ..."
std::string likeliest_classes(const Probabilities& p, const Names& classes) {
  constexpr Index kShown = 5;
  std::vector<Index> order = numbers_below(std::ssize(p));
  std::ranges::stable_sort(order, std::greater(), [&](Index c) { return p[c]; });
  order.resize(std::min(kShown + 1, std::ssize(p)));  // one more tells first_few to add "..."
  Names parts;
  for (const Index c : order) parts.push_back(concat(classes[c], ' ', with_decimals(p[c], 4)));
  return first_few(parts, kShown);
}

// The steps of `--explain` for the view that was just taken.
Names explain_last_view(const Model& model, const Seen& seen) {
  const Policy& policy = model.policy();
  const Index view = seen.views.back();
  Names steps = {
      concat(view == kDefaultView ? "The default view, " : "The extra view, ", model.views[view],
             ", gives: ", likeliest_classes(softmax(seen.logits.back()), model.classes))};
  if (seen.views.size() > 1)
    steps.push_back(
        concat(policy.fusion_words(), ": ", likeliest_classes(policy.belief(seen), model.classes)));
  append(steps, policy.explain(seen, {model.classes, model.views}));
  return steps;
}

// A final answer is "unknown" if the views taken are too strange, whatever else it would have been.
void add_novelty(const NoveltyDetector& detector, const std::vector<Index>& views,
                 const std::vector<Observed>& taken, Answer& answer) {
  FeatureRows features;
  for (const Observed& view : taken) features.emplace_back(view->features);
  const Novelty novelty = detector(views, features);
  answer.novelty = novelty.value;
  if (answer.decision && novelty.unknown) answer.decision = "unknown";
}

}  // namespace

Inquiry::Inquiry(const Model& model, std::vector<Index> available, Index first, bool explain)
    : model_(&model), seen_{.available = std::move(available)}, explain_(explain) {
  start(first);
}

void Inquiry::start(Index first) {
  const std::vector<Index>& available = seen_.available;
  const bool has_default = !available.empty() && available.front() == kDefaultView;
  if (!has_default && needs_default_view(*model_))
    fail("the default view, ", model_->views[kDefaultView], ", cannot be missing");
  if (available.empty()) fail("none of the views ", joined(model_->views), " can be taken");
  wanted_ = has_default || first == kNone ? available.front() : first;
}

void Inquiry::take(Observed observed) {
  if (!std::ranges::all_of(observed->logits, [](double z) { return std::isfinite(z); }))
    fail("the logits of the view ", model_->views[wanted_], " are not finite: check its features");
  if (wanted_ == kDefaultView) seen_.uncertainty = observed->uncertainty;
  taken_.push_back(std::move(observed));

  // The camera has this one view, so the policy goes on until it asks for another or is content.
  const auto camera = [&](Index view) {
    return view == wanted_ ? std::optional<Logits>(taken_.back()->logits) : std::nullopt;
  };
  wanted_ = follow(model_->policy(), camera, seen_, {}, wanted_);
  if (explain_) append(steps_, explain_last_view(*model_, seen_));
}

void Inquiry::do_without() {
  std::erase(seen_.available, wanted_);
  if (seen_.views.empty()) return start(kNone);
  wanted_ = model_->policy().next_view(seen_);
}

std::string Inquiry::why_untested() const {
  const auto& policy = model_->selected().deferring;
  return policy ? policy->why_untested(seen_, model_->views) : "";
}

Answer Inquiry::answer() const {
  const Model& model = *model_;
  const Probabilities belief = model.policy().belief(seen_);
  Answer answer = {model.classes[argmax(belief)], std::ranges::max(belief), belief,
                   items_at(model.views, seen_.views)};
  if (wanted_ != kNone) answer.next_view = model.views[wanted_];
  if (wanted_ == kNone) answer.decision = model.policy().defers(seen_) ? "defer" : "answer";
  Names steps = steps_;
  if (model.detector && !taken_.empty()) add_novelty(*model.detector, seen_.views, taken_, answer);
  if (explain_ && answer.decision == "unknown")
    steps.push_back(concat("Its novelty is ", with_decimals(answer.novelty.value(), 2), ", above ",
                           with_decimals(model.detector->threshold, 2), ", so it is unknown"));
  for (Index i = 0; i < std::ssize(steps); ++i)
    answer.explanation += concat(i + 1, ". ", steps[i], '\n');
  return answer;
}

}  // namespace mvtta
