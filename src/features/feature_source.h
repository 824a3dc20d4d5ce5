// Where a job's features come from: a backbone (embedder.h), or the user's file (feature_table.h).
#pragma once

#include "features/feature_row.h"
#include "images/image_file.h"

namespace mvtta {

class Backend;
class Embedder;

class FeatureSource {
 public:
  virtual ~FeatureSource() = default;

  // A row for each of the `chosen` numbers among a data set's images. The rows stay valid as long
  // as the source.
  virtual FeatureRows features_of(const std::vector<ImageFile>& images,
                                  const std::vector<Index>& chosen) = 0;

  // For what needs more than features, such as ODIN. Null if the features come ready made.
  virtual Embedder* backbone() = 0;

  // Where the heads that read these features run.
  virtual Backend& backend() const = 0;
};

}  // namespace mvtta
