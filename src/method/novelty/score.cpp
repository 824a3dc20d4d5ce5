#include "method/novelty/score.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "method/novelty/upper_quantile.h"

namespace mvtta {
namespace {

constexpr double kLeastDoubt = -2;
constexpr double kUsualRemoteness = 1;

// A view that fewer held-out samples have borrows the default view's scale.
constexpr std::size_t kLeastSamplesOfView = 10;

Signs signs_of(const Distances& sum, Index views) {
  double d1 = INFINITY;
  double d2 = INFINITY;
  for (const double distance : sum.to_classes) {
    d2 = std::min(d2, std::max(d1, distance));
    d1 = std::min(d1, distance);
  }
  if (sum.to_classes.size() == 1) d2 = sum.to_middle;  // the middle is a lone class's rival
  return {((d1 - sum.to_middle) + (d1 - d2)) / sum.class_spacing, std::log1p(d1 / views)};
}

Usual usual_of(const std::vector<Signs>& samples) {
  Usual usual;
  for (const Sign sign : {kDoubt, kRemoteness}) {
    double variance = 0;
    for (const Signs& signs : samples) usual.mean[sign] += signs[sign] / samples.size();
    for (const Signs& signs : samples)
      variance += std::pow(signs[sign] - usual.mean[sign], 2) / samples.size();
    if (variance > 0) usual.deviation[sign] = std::sqrt(variance);
  }
  return usual;
}

Signs in_deviations(Signs signs, const Usual& usual) {
  for (const Sign sign : {kDoubt, kRemoteness})
    signs[sign] = (signs[sign] - usual.mean[sign]) / usual.deviation[sign];
  return signs;
}

Usual mean_over(std::span<const Index> views, const std::vector<Usual>& by_view) {
  Usual usual = {{0, 0}, {0, 0}};
  for (const Index view : views) {
    for (const Sign sign : {kDoubt, kRemoteness}) {
      usual.mean[sign] += by_view[view].mean[sign] / views.size();
      usual.deviation[sign] += by_view[view].deviation[sign] / views.size();
    }
  }
  return usual;
}

// A sample that has fewer views than that gives all that it has.
std::span<const Index> first_views(const HeldOutSample& sample, Index count) {
  return std::span(sample.views).first(std::min(count, std::ssize(sample.views)));
}

}  // namespace

std::vector<Signs> signs_view_by_view(std::span<const Distances> views) {
  Distances sum = {std::vector<double>(views.front().to_classes.size()), 0, 0};
  std::vector<Signs> signs;
  for (const Distances& view : views) {
    for (Index k = 0; k < std::ssize(sum.to_classes); ++k) sum.to_classes[k] += view.to_classes[k];
    sum.to_middle += view.to_middle;
    sum.class_spacing += view.class_spacing;
    signs.push_back(signs_of(sum, std::ssize(signs) + 1));
  }
  return signs;
}

double NoveltyScale::novelty(std::span<const Index> views, const Signs& signs) const {
  const Signs z =
      in_deviations(in_deviations(signs, mean_over(views, by_view)), by_count[views.size() - 1]);
  // Features so large that their distances overflow are as strange as can be.
  if (!std::isfinite(z[kDoubt] + z[kRemoteness])) return std::numeric_limits<float>::max();
  return std::max(z[kDoubt], kLeastDoubt) + std::max(z[kRemoteness] - kUsualRemoteness, 0.0);
}

NoveltyScale fit_novelty_scale(const std::vector<HeldOutSample>& samples, Index views) {
  std::vector<std::vector<Signs>> alone(views);
  for (const HeldOutSample& sample : samples) {
    for (Index i = 0; i < std::ssize(sample.views); ++i)
      alone[sample.views[i]].push_back(sample.alone[i]);
  }
  NoveltyScale scale;
  const std::size_t least = std::min(kLeastSamplesOfView, samples.size());
  for (const std::vector<Signs>& signs : alone)
    scale.by_view.push_back(usual_of(signs.size() >= least ? signs : alone[kDefaultView]));

  for (Index count = 1; count <= views; ++count) {
    std::vector<Signs> together;
    for (const HeldOutSample& sample : samples) {
      const std::span<const Index> taken = first_views(sample, count);
      together.push_back(
          in_deviations(sample.together[taken.size() - 1], mean_over(taken, scale.by_view)));
    }
    scale.by_count.push_back(usual_of(together));
  }
  return scale;
}

// Each number of views has its own quantile, and the greatest serves all. So the threshold needs no
// policy, and still holds when a budget or a missing image changes the views that are taken.
double novelty_threshold(const std::vector<HeldOutSample>& samples, const NoveltyScale& scale,
                         double rate) {
  double threshold = kLeastDoubt;
  for (Index count = 1; count <= std::ssize(scale.by_count); ++count) {
    std::vector<GroupedValue> values;
    for (const HeldOutSample& sample : samples) {
      const std::span<const Index> taken = first_views(sample, count);
      values.push_back({scale.novelty(taken, sample.together[taken.size() - 1]), sample.group});
    }
    threshold = std::max(threshold, upper_quantile(std::move(values), rate));
  }
  return threshold;
}

}  // namespace mvtta
