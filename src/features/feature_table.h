// The user's own features, from any model: a .npy file with a row for each image.
#pragma once

#include <filesystem>

#include "features/feature_source.h"

namespace mvtta {

// It takes the file's size in memory, or half of that for float64, which is narrowed to float32.
class FeatureTable {
 public:
  // Refuses a file that does not have so many rows or, unless `width` is 0, so many columns.
  FeatureTable(const std::filesystem::path& path, Index rows, Index width = 0);

  Index width() const { return width_; }
  FeatureRow operator[](Index row) const;

  // Refuses any value that is not finite. Each row's hash then stands for its image's picture, so
  // that identical rows are found, and remembered by a model, as identical images are.
  void check_and_identify(std::span<ImageFile> images) const;

 private:
  std::filesystem::path path_;
  Index width_ = 0;
  std::vector<float> floats_;  // [rows, width]; one of these two is empty
  std::vector<std::uint16_t> halves_;
};

// The checked features of one image, from a file of one row.
std::vector<float> read_feature_row(const std::filesystem::path& path, Index width);

// A table in the place of a backbone.
class GivenFeatures : public FeatureSource {
 public:
  GivenFeatures(Backend& backend, FeatureTable table)
      : backend_(backend), table_(std::move(table)) {}

  FeatureRows features_of(const std::vector<ImageFile>& images,
                          const std::vector<Index>& chosen) override;
  Embedder* backbone() override { return nullptr; }
  Backend& backend() const override { return backend_; }

 private:
  Backend& backend_;
  FeatureTable table_;
};

}  // namespace mvtta
