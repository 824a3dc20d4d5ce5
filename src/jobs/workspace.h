// Turns a job's options into what it works with: a back end, checked data, and its features.
#pragma once

#include "devices/devices.h"
#include "features/cache_folder.h"
#include "features/embedder.h"
#include "features/feature_table.h"
#include "jobs/options.h"
#include "recipes/model.h"

namespace mvtta {

// Also sets the number of threads, if that was given.
std::unique_ptr<Backend> open_device(const JobOptions& options,
                                     SelfTest self_test = SelfTest::kRun);

// What --backbone says. Without it, --weights may hold any, and otherwise the recipe names one.
std::optional<Backbone> named_backbone(const JobOptions& options);

// The checkpoint that the options name or, given a model, the one that it was trained on.
Weights load_checkpoint(const JobOptions& options, const Model* model = nullptr);

// Empty under --no-cache. Also sets the cache's limit, if that was given.
fs::path open_cache(const JobOptions& options);

// Reads the data set, and checks every image on all threads. `decode` finds more, but is slower.
Dataset load_images(const JobOptions& options, bool decode = false);

// Whether the data is a folder without a manifest, whose rows --default-view puts in another order.
bool default_view_moves_rows(const JobOptions& options, const Dataset& data);

// Reads the data set whose images the rows of --features stand for.
Dataset list_features(const JobOptions& options);

// Reads the data set and the --features of its images, none of which is opened.
std::pair<Dataset, FeatureTable> load_features(const JobOptions& options,
                                               const Model* model = nullptr);

// A UsageError unless the model and the options both have --features, or both have images.
void require_same_kind_of_data(const JobOptions& options, const Model& model);

// Hands `take` each file that a job reads of its data and its `backbone`, which may be null.
void for_each_input(const JobOptions& options, const Dataset& data, const Embedder* backbone,
                    const std::function<void(const fs::path&)>& take);

struct Workspace {
  // Without `for_a_split`, the data need not have two classes or two views. With it and a model,
  // the data is numbered as that model's was.
  explicit Workspace(const JobOptions& given, const Model* model = nullptr,
                     bool for_a_split = true);

  // For a job that cannot do with given features.
  Embedder& embedder() const;

  // Hands `take` each file that the job reads, none of which it may replace.
  void for_each_input(const JobOptions& options,
                      const std::function<void(const fs::path&)>& take) const {
    mvtta::for_each_input(options, data, source->backbone(), take);
  }

  CacheTrimmer trimmer;  // first, so that it acts last
  std::unique_ptr<Backend> backend;
  Dataset data;
  Dataset unknown;  // the samples of classes that the model lacks, which are not in `data`
  std::unique_ptr<FeatureSource> source;
};

}  // namespace mvtta
