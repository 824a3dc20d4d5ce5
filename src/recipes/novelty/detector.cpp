// docs/unknown.md has the whole method.
#include "recipes/novelty/detector.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "core/random.h"
#include "core/threads.h"

namespace mvtta {
namespace {

constexpr Index kDetectorFolds = 5;

// More would add time, and little else. Few classes share the second number between them.
constexpr Index kEnoughSamplesOfClass = 256;
constexpr Index kEnoughSamples = 4000;

// In a random order, so that the first of them are as good as any.
Subset shuffled(Subset samples, std::uint64_t seed) {
  Random(derive_seed(seed, "novelty")).shuffle(samples);
  return samples;
}

// Every view of the first samples of each class.
std::vector<LabelledView> images_to_fit(Experiment& experiment, const Subset& samples) {
  const SampleSet& set = experiment.data;
  std::vector<Index> wanted(set.class_count(),
                            std::max(kEnoughSamplesOfClass, kEnoughSamples / set.class_count()));
  std::vector<LabelledView> images;
  std::vector<Index> numbers;
  for (const Index i : shuffled(samples, experiment.model.settings.seed)) {
    const Sample& sample = set.samples[i];
    if (--wanted[sample.label] < 0) continue;
    for (Index view = 0; view < set.view_count(); ++view) {
      if (!sample.has(view)) continue;
      images.push_back({{}, sample.label, view});
      numbers.push_back(sample.images[view]);
    }
  }
  const FeatureRows rows = experiment.features(numbers);
  for (Index i = 0; i < std::ssize(images); ++i) images[i].row = rows[i];
  return images;
}

// Those of a backbone's last layer, which come first in a row. The user's own are all plain.
Index plain_feature_count(const Experiment& experiment) {
  if (experiment.checkpoint() == nullptr) return experiment.model.heads.front().inputs();
  Weights weights = experiment.checkpoint()->weights();
  weights.several_depths = false;
  return feature_count(weights);
}

// For each decision, the features of the views that it took.
std::vector<FeatureRows> features_taken(Experiment& experiment, const Decisions& decisions) {
  std::vector<Index> images;
  for (const Decision& decision : decisions)
    append(images, items_at(experiment.data.samples[decision.sample].images, decision.views));
  const FeatureRows rows = experiment.features(images);
  std::vector<FeatureRows> taken;
  for (auto next = rows.begin(); const Decision& decision : decisions) {
    taken.emplace_back(next, next + std::ssize(decision.views));
    next += std::ssize(decision.views);
  }
  return taken;
}

std::vector<Distances> distances_of(const ClassCentres& centres, const std::vector<Index>& views,
                                    const FeatureRows& features) {
  std::vector<Distances> distances(views.size());
  for (Index i = 0; i < std::ssize(views); ++i)
    distances[i] = centres.distances(views[i], features[i]);
  return distances;
}

// Each sample takes its default view, and then all the others in a random order.
std::vector<HeldOutSample> measure_held_out(Experiment& experiment, const ClassCentres& centres,
                                            const Subset& samples) {
  const SampleSet& set = experiment.data;
  Decisions walks;
  for (const Index i : samples) {
    walks.push_back({i, {kDefaultView}});
    append(walks.back().views, shuffled(set.samples[i].extra_views(), i));
  }
  const std::vector<FeatureRows> features = features_taken(experiment, walks);
  std::vector<HeldOutSample> measured(samples.size());
  parallel_for(std::ssize(samples), [&](Index i) {
    const std::vector<Distances> distances = distances_of(centres, walks[i].views, features[i]);
    measured[i] = {
        set.samples[samples[i]].group, walks[i].views, {}, signs_view_by_view(distances)};
    for (const Distances& view : distances)
      append(measured[i].alone, signs_view_by_view({&view, 1}));
  });
  return measured;
}

// A sample is nearer to centres that it helped to fit than a new one will be. So the groups are
// divided into folds, and each fold is measured by centres that were fitted on the others.
std::vector<HeldOutSample> cross_validate(Experiment& experiment, const Shortening& shortening) {
  const SampleSet& set = experiment.data;
  const Subset samples = experiment.split.train_and_validation();
  const std::uint64_t seed = experiment.model.settings.seed;
  const std::vector<Index> shares(std::min(kDetectorFolds, count_groups(set, samples)), 1);
  const Subset trusted = united({experiment.calibration_samples()});
  std::vector<HeldOutSample> measured;
  for (const Subset& fold : stratified_group_split(set, samples, shares, seed)) {
    Subset others;
    Subset held_out;
    std::ranges::set_difference(samples, fold, std::back_inserter(others));
    std::ranges::set_intersection(fold, trusted, std::back_inserter(held_out));
    held_out = shuffled(std::move(held_out), seed);
    held_out.resize(std::min(std::ssize(held_out), kEnoughSamples / kDetectorFolds));
    const ClassCentres centres =
        fit_class_centres(images_to_fit(experiment, others), set.view_count(), shortening);
    append(measured, measure_held_out(experiment, centres, held_out));
  }
  return measured;
}

}  // namespace

Novelty NoveltyDetector::operator()(const std::vector<Index>& views,
                                    const FeatureRows& features) const {
  const Signs signs = signs_view_by_view(distances_of(centres, views, features)).back();
  const double novelty = scale.novelty(views, signs);
  return {novelty, novelty > threshold};
}

NoveltyDetector fit_detector(Experiment& experiment) {
  const Settings& settings = experiment.model.settings;
  const Index views = experiment.data.view_count();
  std::vector<LabelledView> images =
      images_to_fit(experiment, experiment.split.train_and_validation());
  FeatureRows rows(images.size());
  std::ranges::transform(images, rows.begin(), &LabelledView::row);
  const Shortening shortening =
      fit_shortening(rows, plain_feature_count(experiment), settings.seed);

  const std::vector<HeldOutSample> held_out = cross_validate(experiment, shortening);
  const NoveltyScale scale = fit_novelty_scale(held_out, views);
  std::set<Index> groups;
  for (const HeldOutSample& sample : held_out) groups.insert(sample.group);
  return {fit_class_centres(std::move(images), views, shortening), scale,
          novelty_threshold(held_out, scale, settings.allowed_unknown_rate()), std::ssize(groups)};
}

std::map<Index, Novelty> novelty_of(Experiment& experiment, const Decisions& decisions) {
  if (!experiment.model.detector) return {};
  const std::vector<FeatureRows> features = features_taken(experiment, decisions);
  std::vector<std::pair<Index, Novelty>> novelties(decisions.size());
  parallel_for(std::ssize(decisions), [&](Index i) {
    novelties[i] = {decisions[i].sample,
                    (*experiment.model.detector)(decisions[i].views, features[i])};
  });
  return {novelties.begin(), novelties.end()};
}

}  // namespace mvtta
