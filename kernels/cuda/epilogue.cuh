#pragma once

#include "kernels/cuda/common.cuh"

namespace mvtta::cuda {

// Phi and phi: the standard normal distribution and its density.
__device__ inline float normal_below(float x) { return 0.5F * (1 + erff(x * 0.70710678F)); }
__device__ inline float normal_density(float x) { return 0.39894228F * expf(-0.5F * x * x); }

// Finishes the N elements from `position` on, the first of which lies in `channel`.
template <class T, int N>
__device__ Floats<N> finish(Floats<N> y, const Epilogue& epilogue, int position, int channel) {
  if (epilogue.bias != nullptr) {
    const auto bias = load<N>(static_cast<const T*>(epilogue.bias) + channel);
    for (int i = 0; i < N; ++i) y[i] += bias[i];
  }
  if (epilogue.residual != nullptr) {
    const auto residual = load<N>(static_cast<const T*>(epilogue.residual) + position);
    for (int i = 0; i < N; ++i) y[i] += residual[i];
  }
  if (epilogue.activation == Activation::kRelu) {
    note_overflow(y, epilogue.overflow);
    for (int i = 0; i < N; ++i) y[i] = y[i] < 0 ? 0 : y[i];  // A NaN stays one.
  } else if (epilogue.activation == Activation::kGelu) {
    for (int i = 0; i < N; ++i) y[i] *= normal_below(y[i]);
  } else if (epilogue.activation == Activation::kReluGradient && epilogue.mask_is_bits) {
    const int bits = static_cast<const std::uint8_t*>(epilogue.saved)[position / 8] >> position % 8;
    for (int i = 0; i < N; ++i) y[i] = (bits >> i & 1) != 0 ? y[i] : 0;
  } else if (epilogue.activation == Activation::kReluGradient) {
    const auto mask = load<N>(static_cast<const std::uint8_t*>(epilogue.saved) + position);
    for (int i = 0; i < N; ++i) y[i] = mask[i] != 0 ? y[i] : 0;
  } else if (epilogue.activation == Activation::kGeluGradient) {
    const auto x = load<N>(static_cast<const T*>(epilogue.saved) + position);
    for (int i = 0; i < N; ++i) y[i] *= normal_below(x[i]) + x[i] * normal_density(x[i]);
  }
  return y;
}

}  // namespace mvtta::cuda
