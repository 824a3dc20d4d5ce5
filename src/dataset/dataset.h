// A data set of images, from a manifest or from the names in a folder.
#pragma once

#include <filesystem>

#include "dataset/catalog.h"
#include "dataset/sketch.h"
#include "images/image_file.h"

namespace mvtta {

struct Dataset : Catalog {
  std::vector<ImageFile> images;  // one for each row, in the manifest's order
  std::string layout;             // how it was read, in words
  std::vector<Sketch> sketches;   // only of given features: one for each sample's default view

  // Null where the sample lacks that view.
  const ImageFile* image(Index sample, Index view) const {
    const Index row = samples[sample].images[view];
    return row == kNone ? nullptr : &images[row];
  }
};

struct DatasetSettings {
  std::string pattern;               // such as "{label}{group}_{view}({sample}).jpg"
  std::string default_view;          // by default, the first view named
  std::vector<std::string> columns;  // each as "group=patient"; "group=" says that there is none
  std::string features;  // a file that stands in for the images, so that `path` is optional
  // For `predict`: the samples need no label and no default view, and have no group or split.
  bool to_answer = false;
};

// Reads a manifest, or the names in a folder (see docs/data.md). It opens no image:
// check_image_files(dataset.images) comes next.
Dataset read_dataset(const std::filesystem::path& path, const DatasetSettings& settings = {});

// The same for a folder, whatever manifest it holds. The rows come sample by sample, in the
// order that write_manifest keeps.
Dataset read_folder(const std::filesystem::path& folder, const DatasetSettings& settings);

// Writes paths relative to the new file. It replaces no file but one that is the same.
void write_manifest(const std::filesystem::path& path, const Dataset& dataset);

// Whether that file has the rows in the order that they have here, so that features still fit them.
// Only a manifest that was read with another default view does not.
bool manifest_keeps_rows(const Dataset& dataset);

// The sets of rows that hold the same picture. The images must have been checked.
std::vector<std::vector<Index>> duplicate_rows(const Dataset& dataset);

}  // namespace mvtta
