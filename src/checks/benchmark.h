// Times a backbone and a head on one back end.
#pragma once

#include "features/graphs.h"
#include "runtime/session.h"

namespace mvtta {

struct LayerTiming {
  std::string name;
  std::string op;
  Shape shape;
  double seconds = 0;
  double operations = 0;  // multiplications and additions, as a plain product would do them
};

// For one image: the median run over the batch size.
struct Timing {
  double seconds = 0;
  double operations = 0;
  std::vector<LayerTiming> layers;  // empty where the back end does not time them
};

// Each runs for about `effort.seconds` after a warm-up, and at least three times. The time covers
// handing over the normalised images [batch, size, size, 3] and reading the result. On a GPU,
// where uploads overlap the work, the images stay on the card.
struct Effort {
  double seconds = 0;
  bool layers = false;  // whether to time each layer too, which takes as long again
};
Timing time_forward(Backend& backend, const Weights& weights, const Tensor& images, Effort effort);
Timing time_odin(Backend& backend, const Weights& weights, const Tensor& images, Effort effort);

// Seconds for one training step of the paper's head, on a batch of 16.
double time_head_step(Backend& backend, Index features, double budget);

}  // namespace mvtta
