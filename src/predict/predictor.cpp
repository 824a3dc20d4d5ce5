#include "predict/predictor.h"

#include <algorithm>

#include "features/feature_table.h"
#include "formats/text.h"

namespace mvtta {
namespace {

ImageStream stream_of(const Image& image) {
  return {1, [&image](Index, std::span<std::uint8_t> pixels) {
            std::ranges::copy(image.pixels, pixels.begin());
          }};
}

RowSink copy_into(std::vector<float>& values) {
  return [&values](Index, std::span<const float> row) { values.assign(row.begin(), row.end()); };
}

}  // namespace

Index OpenSample::bytes() const {
  constexpr Index kUpkeep = 256;  // of a view's own record, and its places on the heap
  Index sum = 0;
  for (const auto& [number, view] : views) {
    sum += kUpkeep;
    if (!view) continue;
    sum += view->image.pixels.size() + view->features.size() * sizeof(float);
    if (const Observed& seen = view->observed)
      sum += seen->features.size() * sizeof(float) + seen->logits.size() * sizeof(double);
  }
  return sum;
}

Predictor::Predictor(std::shared_ptr<Backend> backend, Model model,
                     std::optional<Weights> checkpoint)
    : backend_(std::move(backend)), observer_(*backend_, std::move(model)) {
  if (checkpoint)
    network_.emplace(*backend_, tuned_weights(observer_.model(), std::move(*checkpoint)), 1);
}

// Each call follows the policy from the start, on the observations that are kept. So the answer
// does not depend on the order in which the extra views came, and is the one that the evaluation
// gives.
Answer Predictor::give(const GivenViews& views, OpenSample& sample) {
  store(views, sample);
  std::vector<Index> available = numbers_below(std::ssize(model().views));
  std::erase_if(available,
                [&](Index view) { return sample.views.contains(view) && !sample.has(view); });
  std::vector<Index> given = available;
  std::erase_if(given, [&](Index view) { return !sample.has(view); });
  if (!sample.has(sample.first)) sample.first = given.empty() ? kNone : given.front();

  Inquiry inquiry(model(), available, sample.first, /*explain=*/true);
  while (sample.has(inquiry.wanted()))
    inquiry.take(observe(inquiry.wanted(), sample.views.at(inquiry.wanted()).value()));

  Answer answer = inquiry.answer();
  for (const std::string& name : items_at(model().views, given)) {
    if (position_of(name, answer.views_used) < 0) answer.views_ignored.push_back(name);
  }
  return answer;
}

std::optional<OpenSample::View> Predictor::load(const GivenView& given) const {
  if (given.empty()) return std::nullopt;
  if (network_) {
    const Preprocessing how = {.size = network_->weights().image_size(),
                               .upright = model().upright,
                               .white_level = model().white_level};
    return OpenSample::View{.image = given.frame ? given.frame(how) : load_image(given.file, how)};
  }
  const Index width = model().heads.front().inputs();
  if (!given.features.empty()) {
    if (std::ssize(given.features) == width) return OpenSample::View{.features = given.features};
    fail("the view has ", given.features.size(), " features, but the model was trained on ", width);
  }
  if (!lower_case(given.file).ends_with(".npy")) {
    fail(
        "the model was trained on --features, so it has no backbone to read an image with: give "
        "each view as a .npy file of its ",
        width, " features");
  }
  return OpenSample::View{.features = FeatureFile(given.file, 1, width).row(0)};
}

void Predictor::store(const GivenViews& views, OpenSample& sample) const {
  const Names& names = model().views;
  // If this was meant to start a new sample and fails, later views must not join the old one.
  for (const auto& given : views) {
    if (position_of(given.first, names) <= kDefaultView) sample = {};
  }
  decltype(sample.views) loaded;
  for (const auto& [name, given] : views) {
    const Index view = position_of(name, names);
    if (view < 0) fail("the model has no view \"", name, "\", only ", joined(names));
    loaded[view] = load(given);
  }
  if (sample.views.empty() && !loaded.contains(kDefaultView)) {
    fail("a sample starts with its default view, ", names[kDefaultView],
         needs_default_view(model()) ? "" : ", or by saying that this cannot be taken");
  }
  for (auto& [view, given] : loaded) sample.views[view] = std::move(given);
}

Observed Predictor::observe(Index number, OpenSample::View& view) {
  if (view.observed) return view.observed;
  if (network_) network_->features(stream_of(view.image), copy_into(view.features));
  std::vector<float> nudged;
  const auto nudge = [&](const Head& head) {
    network_.value().odin_logits(stream_of(view.image), head, {}, copy_into(nudged));
    return FloatRows{nudged};
  };
  view = {.observed = observer_.observe(number, {view.features}, nudge).front()};
  return view.observed;
}

}  // namespace mvtta
