#include "training/class_centres.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "core/random.h"
#include "core/threads.h"
#include "training/rescaling.h"

namespace mvtta {
namespace {

constexpr Index kMostCovarianceImages = 4096;

// This share of the mean variance is added to every variance. Without it, the directions in which
// a few images happen not to vary would outweigh all others.
constexpr double kShrinkage = 0.3;
constexpr double kLeastVariance = 1e-6;  // for images that do not vary at all

// The sum of term(a[i], b[i]). It keeps several running sums, which the compiler makes vectors of.
template <class Term>
float sum_over_pairs(const float* a, const float* b, Index count, const Term& term) {
  constexpr Index kLanes = 16;
  std::array<float, kLanes> sums{};
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
#pragma GCC unroll 16
    for (Index lane = 0; lane < kLanes; ++lane) sums[lane] += term(a[i + lane], b[i + lane]);
  }
  float rest = 0;
  for (; i < count; ++i) rest += term(a[i], b[i]);
  return std::reduce(sums.begin(), sums.end(), rest);
}

float inner(const float* a, const float* b, Index count) {
  return sum_over_pairs(a, b, count, std::multiplies());
}

// Cuts x into pieces as long as `sum`, and adds each to it.
void add_in_pieces(std::span<const float> x, std::span<float> sum) {
  for (std::size_t first = 0; first < x.size(); first += sum.size()) {
    const std::size_t count = std::min(sum.size(), x.size() - first);
    for (std::size_t i = 0; i < count; ++i) sum[i] += x[first + i];
  }
}

// x = L^-1 x, by forward substitution, for the first `count` rows of L [width, width].
void whiten(const float* factor, Index width, float* x, Index count) {
  for (Index i = 0; i < count; ++i)
    x[i] = (x[i] - inner(factor + i * width, x, i)) / factor[i * width + i];
}

// Cholesky's method, in place: each row of L is that of the matrix, whitened by the rows above it.
Tensor cholesky_factor(std::vector<float> matrix, Index width) {
  for (Index i = 0; i < width; ++i) {
    float* row = &matrix[i * width];
    whiten(matrix.data(), width, row, i);
    row[i] = std::sqrt(row[i] - inner(row, row, i));
  }
  return {{width, width}, std::move(matrix)};
}

// Numbers the classes that occur from 0, and gives the images of each.
std::vector<std::vector<Index>> renumber_classes(std::vector<LabelledView>& images) {
  std::map<Index, Index> numbers;
  std::vector<std::vector<Index>> members;
  for (Index i = 0; i < std::ssize(images); ++i) {
    images[i].label = numbers.try_emplace(images[i].label, std::ssize(numbers)).first->second;
    members.resize(numbers.size());
    members[images[i].label].push_back(i);
  }
  return members;
}

// A short row for each view and class.
struct CentreTable {
  Index views, classes, width;
  std::vector<float> values = std::vector<float>(views * classes * width);

  float* at(Index view, Index k) { return &values[(view * classes + k) * width]; }
};

// Turns the sums of feature d into means. Each counts one more image, which lies where its view
// and its class suggest, so that a class with few images of a view, or none, has a sane centre.
void sums_to_means(CentreTable& table, const std::vector<std::vector<double>>& counts, Index d) {
  std::vector<double> of_view(table.views);
  for (Index v = 0; v < table.views; ++v) {
    const double images = std::max(1.0, std::reduce(counts[v].begin(), counts[v].end()));
    for (Index k = 0; k < table.classes; ++k) of_view[v] += table.at(v, k)[d] / images;
  }
  for (Index k = 0; k < table.classes; ++k) {
    double offset = 0;
    double images = 0;
    for (Index v = 0; v < table.views; ++v) {
      offset += table.at(v, k)[d] - counts[v][k] * of_view[v];
      images += counts[v][k];
    }
    for (Index v = 0; v < table.views; ++v)
      table.at(v, k)[d] = (table.at(v, k)[d] + of_view[v] + offset / images) / (counts[v][k] + 1);
  }
}

CentreTable mean_rows(std::vector<LabelledView>& images, Index views, const Shortening& shorten) {
  const std::vector<std::vector<Index>> members = renumber_classes(images);
  CentreTable table = {views, std::ssize(members), shorten.width()};
  std::vector counts(views, std::vector<double>(table.classes));
  parallel_for(table.classes, [&](Index k) {
    for (const Index i : members[k]) {
      const std::vector<float> x = shorten(images[i].row);
      float* sum = table.at(images[i].view, k);
      std::transform(x.begin(), x.end(), sum, sum, std::plus());
      ++counts[images[i].view][k];
    }
  });
  parallel_for(table.width, [&](Index d) { sums_to_means(table, counts, d); });
  return table;
}

// The lower half of [width, width]: the mean of r r', where r is an image less its centre.
std::vector<float> shrunk_covariance(const std::vector<LabelledView>& images, CentreTable& means,
                                     const Shortening& shorten) {
  const Index count = std::min(kMostCovarianceImages, std::ssize(images));
  const Index width = means.width;
  std::vector<float> residuals(width * count);  // [width, count]
  parallel_for(count, [&](Index i) {
    const std::vector<float> x = shorten(images[i].row);
    const float* centre = means.at(images[i].view, images[i].label);
    for (Index d = 0; d < width; ++d) residuals[d * count + i] = x[d] - centre[d];
  });
  std::vector<float> covariance(width * width);
  parallel_for(width, [&](Index i) {
    for (Index j = 0; j <= i; ++j)
      covariance[i * width + j] =
          inner(&residuals[i * count], &residuals[j * count], count) / count;
  });
  double mean_variance = 0;
  for (Index d = 0; d < width; ++d) mean_variance += covariance[d * width + d] / width;
  for (Index d = 0; d < width; ++d)
    covariance[d * width + d] += std::max(kShrinkage * mean_variance, kLeastVariance);
  return covariance;
}

// Returns each view's middle, and subtracts it from the centres. Every class counts alike in it.
Tensor take_out_middles(CentreTable& table) {
  std::vector<float> middles(table.views * table.width);
  for (Index v = 0; v < table.views; ++v) {
    float* middle = &middles[v * table.width];
    for (Index k = 0; k < table.classes; ++k) {
      for (Index d = 0; d < table.width; ++d) middle[d] += table.at(v, k)[d] / table.classes;
    }
    for (Index k = 0; k < table.classes; ++k) {
      for (Index d = 0; d < table.width; ++d) table.at(v, k)[d] -= middle[d];
    }
  }
  return {{table.views, table.width}, std::move(middles)};
}

}  // namespace

std::vector<float> Shortening::operator()(const FeatureRow& row) const {
  std::vector<float> x = row.values();
  for (Index j = 0; j < shift.size(); ++j) x[j] = (x[j] - shift[j]) * scale[j];
  std::vector<float> shortened(width());
  add_in_pieces(std::span(x).first(plain), std::span(shortened).first(plain_width()));
  add_in_pieces(std::span(x).subspan(plain), std::span(shortened).subspan(plain_width()));
  return shortened;
}

Shortening fit_shortening(const FeatureRows& rows, Index plain, std::uint64_t seed) {
  const Index count = std::min(kMostCovarianceImages, std::ssize(rows));
  const Index features = rows.front().size();
  const Rescaling rescaling = standardising({rows.begin(), rows.begin() + count});
  Shortening shortening = {{{features}, rescaling.centre}, {}, plain};
  Random random(derive_seed(seed, "signs"));
  std::vector<float> scale(features);
  for (Index j = 0; j < features; ++j) {
    // A sum of n features with random signs has about sqrt(n) times their deviation.
    const double summed = j < plain ? 1.0 * plain / shortening.plain_width()
                                    : 1.0 * (features - plain) / shortening.other_width();
    scale[j] = (random.below(2) == 0 ? 1 : -1) / (rescaling.spread[j] * std::sqrt(summed));
  }
  shortening.scale = {{features}, std::move(scale)};
  return shortening;
}

Distances ClassCentres::distances(Index view, const FeatureRow& row) const {
  std::vector<float> x = shortening(row);
  const Index width = std::ssize(x);
  std::ranges::transform(x, middles.row(view), x.begin(), std::minus());
  whiten(factor.data(), width, x.data(), width);

  Distances result = {{}, inner(x.data(), x.data(), width), spacing[0]};
  const auto squared_difference = [](float a, float b) { return (a - b) * (a - b); };
  const float* of_view = centres.row(view).data();
  result.to_classes.resize(centres.shape()[1]);
  for (Index k = 0; k < std::ssize(result.to_classes); ++k)
    result.to_classes[k] = sum_over_pairs(x.data(), of_view + k * width, width, squared_difference);
  return result;
}

ClassCentres fit_class_centres(std::vector<LabelledView> images, Index views,
                               const Shortening& shortening) {
  CentreTable table = mean_rows(images, views, shortening);
  const Index width = table.width;
  const Tensor factor = cholesky_factor(shrunk_covariance(images, table, shortening), width);
  const Tensor middles = take_out_middles(table);
  const Index rows = views * table.classes;
  float* centres = table.values.data();
  parallel_for(rows, [&](Index i) { whiten(factor.data(), width, centres + i * width, width); });
  const float spacing = inner(centres, centres, rows * width) / rows;
  return {shortening,
          factor,
          middles,
          {{views, table.classes, width}, std::move(table.values)},
          Tensor::filled({1}, spacing > 0 ? spacing : 1)};
}

}  // namespace mvtta
