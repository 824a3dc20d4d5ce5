// The user's own features, from any model: a .npy file with a row for each image.
#pragma once

#include <filesystem>

#include "features/feature_source.h"
#include "formats/npy.h"

namespace mvtta {

// The file as it lies on disk, for reading some of its rows.
class FeatureFile {
 public:
  // Refuses a file that does not have so many rows or, unless `width` is 0, so many columns.
  FeatureFile(const std::filesystem::path& path, Index rows, Index width = 0);

  const NpyHeader& header() const { return header_; }
  Index width() const { return width_; }

  // An Error if any value is not finite.
  std::vector<float> row(Index row) const;

  // Hands the memory of the rows that were read back to the system.
  void release_pages() const;

 private:
  std::filesystem::path path_;
  MappedFile file_;
  NpyHeader header_;
  Index rows_;
  Index width_ = 0;
};

// The whole file. It takes the file's size in memory, or half of that for float64, which is
// narrowed to float32.
class FeatureTable {
 public:
  FeatureTable(const std::filesystem::path& path, Index rows, Index width = 0);  // as above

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
