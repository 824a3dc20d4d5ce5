// Jobs on what a front holds in memory, where the others read a data set.
#pragma once

#include <variant>

#include "features/feature_table.h"
#include "jobs/options.h"
#include "recipes/model.h"

namespace mvtta::job {

// A picture's pixels, of 8 or 16 bits.
using Pixels = std::variant<DecodedImage, DeepImage>;

// What the network takes of them: the same bytes as of a file with those pixels.
Image prepared(const Pixels& pixels, const Preprocessing& how);

using Picture = std::variant<std::string, Pixels>;  // a path, or else pixels

// Features [pictures, features]. Those of files are cached, as by `embed`.
Tensor embed_pictures(const JobOptions& options, const std::vector<Picture>& pictures);

// Trains and selects on all these samples, whose images are the rows of --features. None is kept
// for testing, so the model remembers no split. They may lack every extra view.
Model fit(const JobOptions& options, const SampleSet& set);

}  // namespace mvtta::job
