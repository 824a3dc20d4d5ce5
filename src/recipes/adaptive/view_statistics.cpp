#include "recipes/adaptive/view_statistics.h"

#include <algorithm>
#include <numeric>

#include "core/threads.h"
#include "recipes/adaptive/calibration.h"

namespace mvtta {
namespace {

// A class's separations lean to its view's mean as if that had been seen in so many more samples.
constexpr double kBorrowedSamples = 4;

// Up to so many classes, a view keeps the separation of every pair. That grows as classes squared,
// so beyond it each class keeps only its nearest rivals.
constexpr Index kMostClassesInPairs = 64;
constexpr Index kRivals = 12;

double total(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// The sum over views of z - ln prior, [classes]: what they say beyond the prior, which each one's
// logits hold already.
std::vector<double> summed_evidence(const std::vector<Logits>& views, Logits log_prior) {
  std::vector<double> sum(log_prior.size());
  for (const Logits z : views) {
    for (Index k = 0; k < std::ssize(sum); ++k) sum[k] += z[k] - log_prior[k];
  }
  return sum;
}

// The scale that calibrates the summed evidence of `count` views.
// Each sample starts at another of its extra views, so that all are met equally often.
double fit_damping(const SampleSet& set, const Matrix& logits, const Subset& samples,
                   Logits log_prior, Index count) {
  Matrix sums = {0, set.class_count()};
  std::vector<Index> labels;
  for (const Index i : samples) {
    const Sample& sample = set.samples[i];
    const std::vector<Index> extra = sample.extra_views();
    if (1 + std::ssize(extra) < count) continue;
    std::vector<Logits> views = {logits[sample.images[kDefaultView]]};
    for (Index n = 1; n < count; ++n) {
      views.push_back(logits[sample.images[extra[(sums.rows + n) % extra.size()]]]);
    }
    sums.append(summed_evidence(views, log_prior));
    labels.push_back(sample.label);
  }
  return labels.empty() ? 1.0 / count : fit_scale(sums, labels, log_prior);
}

// For the images of one class y in one view, with the evidence e = z - ln prior.
struct Margins {
  std::vector<double> sums;  // [classes]: the sum over the images of e[y] - e[k]
  double images = 0;
};

// Measures one class at a time, so that no table of all pairs is ever held.
class MarginMeter {
 public:
  MarginMeter(const SampleSet& set, const Matrix& logits, const Subset& samples, Logits log_prior)
      : set_(set), logits_(logits), log_prior_(log_prior), samples_of_class_(set.class_count()) {
    for (const Index i : samples) samples_of_class_[set.samples[i].label].push_back(i);
  }

  Index classes() const { return set_.class_count(); }

  Margins measure(Index y, Index view) const {
    Margins margins = {std::vector<double>(classes())};
    for (const Index i : samples_of_class_[y]) {
      const Sample& sample = set_.samples[i];
      if (!sample.has(view)) continue;
      const std::vector<double> e = summed_evidence({logits_[sample.images[view]]}, log_prior_);
      for (Index k = 0; k < classes(); ++k) margins.sums[k] += e[y] - e[k];
      ++margins.images;
    }
    return margins;
  }

 private:
  const SampleSet& set_;
  const Matrix& logits_;
  Logits log_prior_;
  std::vector<Subset> samples_of_class_;
};

// The classes of least margin in the default view. Every sample starts with that view, so these
// are the ones that share the belief with y when another view is chosen.
std::vector<Index> nearest_rivals(const MarginMeter& meter, Index y) {
  const std::vector<double> margin = meter.measure(y, kDefaultView).sums;
  std::vector<Index> others = numbers_below(meter.classes());
  std::erase(others, y);
  std::ranges::partial_sort(others, others.begin() + kRivals, {},
                            [&](Index k) { return std::pair(margin[k], k); });
  std::vector<Index> rivals(others.begin(), others.begin() + kRivals);
  std::ranges::sort(rivals);
  return rivals;
}

// [rivals + 1]: each rival's margin, and then the mean over the classes that remain.
std::vector<double> rivals_and_rest(const std::vector<double>& margins,
                                    const std::vector<Index>& rivals) {
  std::vector<double> row;
  row.reserve(rivals.size() + 1);
  for (const Index k : rivals) row.push_back(margins[k]);
  row.push_back((total(margins) - total(row)) / (margins.size() - 1 - rivals.size()));
  return row;
}

struct ViewSeparation {
  Matrix table;
  double mean = 0;  // of the margins, over images and their wrong classes
};

// table[y][k] = (sum of margins + borrowed * mean) / (images of y + borrowed)
ViewSeparation measure_separation(const MarginMeter& meter,
                                  const std::vector<std::vector<Index>>& rivals, Index view) {
  const Index classes = meter.classes();
  Matrix table = {0, rivals.empty() ? classes : kRivals + 1};
  std::vector<double> images(classes);
  double sum = 0;
  for (Index y = 0; y < classes; ++y) {
    const Margins margins = meter.measure(y, view);
    table.append(rivals.empty() ? margins.sums : rivals_and_rest(margins.sums, rivals[y]));
    images[y] = margins.images;
    sum = std::accumulate(margins.sums.begin(), margins.sums.end(), sum);
  }
  const double mean = sum / std::max(total(images) * (classes - 1), 1.0);
  for (Index y = 0; y < classes; ++y) {
    for (double& value : table[y])
      value = (value + kBorrowedSamples * mean) / (images[y] + kBorrowedSamples);
    if (rivals.empty()) table[y][y] = 0;
  }
  return {table, mean};
}

// The sum over k of weights[k] * separation[view][y][k], for weights [classes] that sum to `all`.
double weighted_separation(const ViewStatistics& statistics, Index view, Index y,
                           std::span<const double> weights, double all) {
  const std::span<const double> row = statistics.separation[view][y];
  if (statistics.rivals.empty())
    return std::inner_product(row.begin(), row.end(), weights.begin(), 0.0);
  // Every class but y counts at the mean of the rest, and then the rivals are put right.
  const double rest = row.back();
  double sum = (all - weights[y]) * rest;
  for (Index j = 0; j < std::ssize(statistics.rivals[y]); ++j)
    sum += weights[statistics.rivals[y][j]] * (row[j] - rest);
  return sum;
}

}  // namespace

Probabilities ViewStatistics::fuse(const std::vector<Logits>& views) const {
  if (views.empty()) return softmax(log_prior);
  return softmax(
      scaled_logits(summed_evidence(views, log_prior), damping[views.size() - 1], log_prior));
}

double ViewStatistics::gain(const Probabilities& belief, Index view) const {
  double sum = 0;
  for (Index y = 0; y < std::ssize(belief); ++y)
    sum += belief[y] * weighted_separation(*this, view, y, belief, 1);
  return sum;
}

double ViewStatistics::discount(Index seen) const {
  return std::min(1.0, damping[seen - 1] * damping[seen] / damping[1]);
}

void ViewStatistics::flatten_separation() {
  const Index classes = std::ssize(log_prior);
  const std::vector<double> ones(classes, 1);
  for (Index view = 0; view < std::ssize(separation); ++view) {
    double sum = 0;
    for (Index y = 0; y < classes; ++y) sum += weighted_separation(*this, view, y, ones, classes);
    std::ranges::fill(separation[view].values, sum / (classes * (classes - 1)));
    for (Index y = 0; y < classes && rivals.empty(); ++y) separation[view][y][y] = 0;
  }
}

ViewStatistics measure_views(const SampleSet& set, const Matrix& logits, const Subset& samples) {
  const Index views = set.view_count();
  ViewStatistics statistics = {log_prior(set, samples), std::vector<double>(views, 1)};
  const MarginMeter meter(set, logits, samples, statistics.log_prior);
  if (set.class_count() > kMostClassesInPairs) {
    for (Index y = 0; y < set.class_count(); ++y)
      statistics.rivals.push_back(nearest_rivals(meter, y));
  }
  std::vector<ViewSeparation> measured(views);
  parallel_for(views, [&](Index i) {
    if (i > 0)
      statistics.damping[i] = fit_damping(set, logits, samples, statistics.log_prior, i + 1);
    measured[i] = measure_separation(meter, statistics.rivals, i);
  });
  // Dividing by the mean over views makes a price mean the same on any data.
  double mean = 0;
  for (const ViewSeparation& each : measured) mean += each.mean / views;
  for (ViewSeparation& each : measured) {
    for (double& value : each.table.values) value = mean > 0 ? value / mean : 0;
    statistics.separation.push_back(std::move(each.table));
  }
  return statistics;
}

}  // namespace mvtta
