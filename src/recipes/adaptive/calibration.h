// Turns scores into honest probabilities, with one number: softmax(scale * scores + ln prior).
#pragma once

#include "method/matrix.h"
#include "method/samples.h"

namespace mvtta {

// ln of each class's share of the samples, counting one more sample of each.
std::vector<double> log_prior(const SampleSet& set, const Subset& samples);

std::vector<double> scaled_logits(std::span<const double> scores, double scale,
                                  std::span<const double> log_prior);

// The scale of least cross-entropy, for scores [rows, classes] that did not see their labels.
double fit_scale(const Matrix& scores, const std::vector<Index>& labels,
                 std::span<const double> log_prior);

// The mean cross-entropy at that scale. It is the same for any multiple of the scores.
double calibrated_cross_entropy(const Matrix& scores, const std::vector<Index>& labels,
                                std::span<const double> log_prior);

}  // namespace mvtta
