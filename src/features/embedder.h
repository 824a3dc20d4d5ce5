// Backbone passes over image files, each done once and then found in the cache.
#pragma once

#include "core/lists.h"
#include "core/progress.h"
#include "features/feature_source.h"
#include "features/network.h"
#include "features/row_cache.h"

namespace mvtta {

struct EmbedSettings {
  fs::path cache;       // empty: results stay in memory
  Index batch = 0;      // 0: the back end's choice
  bool upright = true;  // as in Preprocessing
  bool bgr = false;
  Index white_level = kWhiteLevelAlone;
};

// The images must have passed check_image_files. The rows that come back are mapped from the
// cache, and stay valid until release_rows(). If all are there, the network is never compiled,
// and of the weights only `hash` and the sizes are read.
class Embedder : public FeatureSource {
 public:
  Embedder(Backend& backend, Weights weights, EmbedSettings settings);

  // One row [features] for each image, in the images' order.
  FloatRows features(std::span<const ImageFile> images);

  // The same, but an image that cannot be decoded gets an empty row and an error. Given a
  // `progress`, here and below, each image is a step of that, and no other bar is shown.
  struct Attempt {
    FloatRows rows;
    Names errors;
  };
  Attempt try_features(std::span<const ImageFile> images, Progress* progress = nullptr);

  // The head's logits for each image after ODIN's nudge.
  FloatRows odin_logits(std::span<const ImageFile> images, const Head& head,
                        const OdinSettings& odin = {}, Progress* progress = nullptr);

  // Frees the memory of all the rows that have come back.
  void release_rows();

  FeatureRows features_of(const std::vector<ImageFile>& images,
                          const std::vector<Index>& chosen) override;
  Embedder* backbone() override { return this; }
  Backend& backend() const override { return backend_; }
  const Weights& weights() const { return weights_; }
  const EmbedSettings& settings() const { return settings_; }
  Preprocessing preprocessing() const {
    return {weights_.image_size(), settings_.upright, settings_.bgr, settings_.white_level};
  }

  // Where results of this kind, from these weights on this back end, are kept.
  fs::path cache_folder(const std::string& kind, const std::string& details) const;

  // How many images have gone through the network so far, rather than come from the cache.
  Index computed() const { return computed_; }

 private:
  // One of Network's methods: what to compute for the images that the cache lacks.
  using Pass = std::function<void(Network&, const ImageStream&, const RowSink&)>;

  fs::path row_folder(const std::string& kind, const std::string& details) const;
  RowCache& cache_for(const std::string& kind, const std::string& details, Index width);
  Attempt rows(const std::string& task, const std::function<RowCache&()>& find_cache,
               std::span<const ImageFile> images, const Pass& pass, Progress* progress);
  Attempt rows_on_this_device(const std::string& task, RowCache& cache,
                              std::span<const ImageFile> images, const Pass& pass,
                              Progress* progress);

  Backend& backend_;
  Weights weights_;
  EmbedSettings settings_;
  std::optional<Network> network_;
  std::string network_device_;  // the back end's name when that was made
  std::map<std::string, RowCache> caches_;
  Index computed_ = 0;
};

}  // namespace mvtta
