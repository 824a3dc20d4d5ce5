// Features for a job that goes through any number of images, a few at a time. Unlike a
// FeatureSource, it keeps nothing, touches only the images that are asked for, and goes on after
// one that is bad.
#pragma once

#include "core/progress.h"
#include "features/embedder.h"

namespace mvtta {

// One image's features, or else why there are none.
struct Reading {
  std::vector<float> features;
  std::string error;
};

class FeatureReader {
 public:
  virtual ~FeatureReader() = default;

  // One for each of the `chosen` numbers among the images. Each is a step of the progress.
  virtual std::vector<Reading> read(const std::vector<Index>& chosen, Progress& progress) = 0;

  // As Embedder::odin_logits, for images that were read. The rows are valid until the next read().
  virtual FloatRows odin_logits(const std::vector<Index>& chosen, const Head&, Progress&) = 0;
};

// The images need not have been checked. They, and the embedder, must outlive the reader.
std::unique_ptr<FeatureReader> image_reader(std::vector<ImageFile>& images, Embedder& embedder);

// The .npy file must have a row of so many features for each image.
std::unique_ptr<FeatureReader> table_reader(const std::vector<ImageFile>& images,
                                            const fs::path& file, Index width);

}  // namespace mvtta
