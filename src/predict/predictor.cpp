#include "predict/predictor.h"

#include <algorithm>

#include "core/format.h"
#include "features/feature_table.h"
#include "formats/text.h"
#include "recipes/uncertainty.h"

namespace mvtta {
namespace {

ImageStream stream_of(const Image& image) {
  return {1, [&image](Index, std::span<std::uint8_t> pixels) {
            std::ranges::copy(image.pixels, pixels.begin());
          }};
}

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
Names explain_last_view(const Policy& policy, const Seen& seen, const SampleSet& names) {
  const bool first = seen.views.size() == 1;
  Names steps = {
      concat(first ? "The default view, " : "The extra view, ", names.views[seen.views.back()],
             ", gives: ", likeliest_classes(softmax(seen.logits.back()), names.classes))};
  if (!first)
    steps.push_back(
        concat(policy.fusion_words(), ": ", likeliest_classes(policy.belief(seen), names.classes)));
  append(steps, policy.explain(seen, names));
  return steps;
}

}  // namespace

Predictor::Predictor(std::shared_ptr<Backend> backend, Model model,
                     std::optional<Weights> checkpoint)
    : backend_(std::move(backend)), model_(std::move(model)), names_{model_.classes, model_.views} {
  if (checkpoint) network_.emplace(*backend_, tuned_weights(model_, std::move(*checkpoint)), 1);
  model_.policy();  // fails now, not at the first image
  for (const Head& head : model_.heads) heads_.emplace_back(*backend_, head);
}

// Each call follows the policy from the start, on the logits that are kept. So the answer does not
// depend on the order in which the views came, and is the one that the evaluation gives.
Answer Predictor::give(const GivenViews& views) {
  store(views);
  const Policy& policy = model_.policy();
  Seen seen;
  for (Index view = 0; view < std::ssize(views_); ++view) {
    if (!views_[view].unavailable) seen.available.push_back(view);
  }
  if (!policy.metric.empty())
    seen.uncertainty = default_view_uncertainty(*find_metric(policy.metric));

  Names steps;
  const Index wanted = follow(
      policy, [this](Index view) { return logits_of(view); }, seen,
      [&](const Seen&) { append(steps, explain_last_view(policy, seen, names_)); });

  const Probabilities belief = policy.belief(seen);
  Answer answer = {model_.classes[argmax(belief)], std::ranges::max(belief), belief,
                   items_at(model_.views, seen.views)};
  if (wanted != kNone) answer.next_view = model_.views[wanted];
  if (wanted == kNone) answer.decision = "answer";
  for (Index i = 0; i < std::ssize(steps); ++i)
    answer.explanation += concat(i + 1, ". ", steps[i], '\n');
  return answer;
}

Predictor::View Predictor::load(const GivenView& given) const {
  if (given.empty()) return {.unavailable = true};
  if (network_) {
    const Preprocessing how = {.size = network_->weights().image_size(),
                               .upright = model_.upright,
                               .white_level = model_.white_level};
    return {.image = given.frame ? given.frame(how) : load_image(given.file, how)};
  }
  const Index width = model_.heads.front().inputs();
  if (!lower_case(given.file).ends_with(".npy")) {
    fail(
        "the model was trained on --features, so it has no backbone to read an image with: give "
        "each view as a .npy file of its ",
        width, " features");
  }
  return {.features = read_feature_row(given.file, width)};
}

void Predictor::store(const GivenViews& views) {
  // If this was meant to start a new sample and fails, later views must not join the old one.
  for (const auto& given : views) {
    if (position_of(given.first, model_.views) <= kDefaultView) forget();
  }
  std::map<Index, View> loaded;
  for (const auto& [name, given] : views) {
    const Index view = position_of(name, model_.views);
    if (view < 0) fail("the model has no view \"", name, "\", only ", joined(model_.views));
    if (view == kDefaultView && given.empty())
      fail("the default view, ", name, ", cannot be missing");
    loaded[view] = load(given);
  }
  if (views_.empty() && !loaded.contains(kDefaultView)) {
    fail("a sample starts with its default view, ", model_.views[kDefaultView]);
  }
  views_.resize(model_.views.size());
  for (auto& [view, given] : loaded) views_[view] = std::move(given);
}

std::optional<Logits> Predictor::logits_of(Index view) {
  View& given = views_[view];
  if (given.image && given.features.empty()) {
    network_.value().features(stream_of(*given.image), [&](Index, std::span<const float> row) {
      given.features.assign(row.begin(), row.end());
    });
  }
  if (given.features.empty()) return std::nullopt;
  if (given.logits.empty()) given.logits = head_of(view).logits({given.features}).values;
  return given.logits;
}

double Predictor::default_view_uncertainty(const Metric& metric) {
  View& view = views_[kDefaultView];
  if (view.uncertainty) return *view.uncertainty;
  const Logits logits = logits_of(kDefaultView).value();
  HeadInputs inputs = {head_of(kDefaultView), {view.features}, {logits}};
  std::vector<float> nudged;
  inputs.nudged_logits = [&] {
    network_.value().odin_logits(
        stream_of(view.image.value()), inputs.head.head(), {},
        [&](Index, std::span<const float> row) { nudged.assign(row.begin(), row.end()); });
    return FloatRows{nudged};
  };
  view.uncertainty = measure_uncertainty(metric, inputs, model_.settings.seed).front();
  return *view.uncertainty;
}

}  // namespace mvtta
