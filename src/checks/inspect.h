// What a checkpoint makes of single images, with its own last layer.
#pragma once

#include <filesystem>

#include "features/graphs.h"
#include "runtime/backend.h"

namespace mvtta {

struct InspectSettings {
  std::filesystem::path out;  // a folder for the dump, or empty
  bool force = false;         // whether the dump may replace files that we did not write
  bool gradient = false;
  bool layers = false;
  bool upright = true;
  Index white_level = 0;  // of 16-bit images; 0 chooses one for all the images given
  Index batch = 0;
  OdinSettings odin;
};

struct Inspection {
  Index top1 = 0;
  double probability = 0;
  // All but MC dropout, since that layer has no dropout before it.
  std::vector<std::pair<std::string, double>> uncertainties;
};

// Weights without a classifier give a dump without logits, and no Inspections.
std::vector<Inspection> inspect_images(Backend& backend, const Weights& weights,
                                       const std::vector<std::string>& images,
                                       const InspectSettings& settings);

// The arrays of a dump with every layer and the gradient, in the order in which they are computed.
// The weights need hold no tensors.
std::vector<std::string> dump_order(Weights weights);

}  // namespace mvtta
