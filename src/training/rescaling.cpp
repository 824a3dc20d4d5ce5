#include "training/rescaling.h"

#include <cmath>

namespace mvtta {
namespace {

// Features are taken as they are if their root mean square lies between the first two, and their
// mean deviation is at least this share of it. A large offset, or one huge feature, leaves less.
constexpr double kSmallestSize = 0.003;
constexpr double kLargestSize = 30;
constexpr double kLeastShare = 0.08;

// For each feature x, the mean over the rows of term(x, its column).
template <class Term>
std::vector<double> column_means(const FeatureRows& rows, const Term& term) {
  std::vector<double> means(rows.front().size());
  for (const FeatureRow& row : rows) {
    const std::vector<float> values = row.values();
    for (Index d = 0; d < row.size(); ++d) means[d] += term(values[d], d);
  }
  for (double& mean : means) mean /= rows.size();
  return means;
}

struct Columns {
  std::vector<double> mean;  // [features], as is the variance
  std::vector<double> variance;
  double deviation = 0;  // the mean of the features' own
};

Columns measure_columns(const FeatureRows& rows) {
  const std::vector<double> mean = column_means(rows, [](double x, Index) { return x; });
  const auto squared = [&](double x, Index d) { return (x - mean[d]) * (x - mean[d]); };
  Columns columns = {mean, column_means(rows, squared)};
  for (const double own : columns.variance) columns.deviation += std::sqrt(own) / mean.size();
  return columns;
}

// A feature's own deviation is averaged with the mean one, so that a nearly dead feature is not
// blown up.
Rescaling rescaling_of(const Columns& columns) {
  Rescaling rescaling = {{columns.mean.begin(), columns.mean.end()}};
  for (const double own : columns.variance)
    rescaling.spread.push_back(columns.deviation > 0 ? (std::sqrt(own) + columns.deviation) / 2
                                                     : 1);
  return rescaling;
}

}  // namespace

Rescaling standardising(const FeatureRows& rows) { return rescaling_of(measure_columns(rows)); }

std::optional<Rescaling> needed_rescaling(const FeatureRows& rows) {
  const Columns columns = measure_columns(rows);
  const auto& [mean, variance, deviation] = columns;
  double mean_square = 0;
  for (Index d = 0; d < std::ssize(mean); ++d)
    mean_square += (variance[d] + mean[d] * mean[d]) / mean.size();
  const double size = std::sqrt(mean_square);
  const bool usual =
      size >= kSmallestSize && size <= kLargestSize && deviation >= kLeastShare * size;
  if (usual || deviation == 0) return std::nullopt;
  return rescaling_of(columns);
}

// W (x - centre) / spread + b = (W / spread) x + (b - (W / spread) centre), for the first layer's
// weights W [outputs, features].
void absorb(const Rescaling& rescaling, Head& head) {
  Tensor& weight = head.tensors.at("head.0.weight");
  Tensor& bias = head.tensors.at("head.0.bias");
  const Index features = std::ssize(rescaling.centre);
  std::vector<float> w(weight.size());
  std::vector<double> b(bias.values().begin(), bias.values().end());
  for (Index i = 0; i < weight.size(); ++i) {
    w[i] = weight[i] / rescaling.spread[i % features];
    b[i / features] -= static_cast<double>(w[i]) * rescaling.centre[i % features];
  }
  weight = Tensor(weight.shape(), std::move(w));
  bias = Tensor(bias.shape(), {b.begin(), b.end()});
}

}  // namespace mvtta
