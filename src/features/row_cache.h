// Rows of floats, such as features, kept on disk under the hash of the image that gave them.
//
// A folder holds packs: files that appear whole and never change, so any number of processes can
// share it without locks. A pack of n rows is n entries (hash, checksum) and then the rows.
#pragma once

#include <unordered_map>

#include "core/stopwatch.h"
#include "core/tensor.h"
#include "features/cache_folder.h"
#include "images/image_file.h"

namespace mvtta {

class RowCache {
 public:
  // The folder must be for rows of one meaning. Without one, they stay in memory.
  RowCache(fs::path folder, Index width) : folder_(std::move(folder)), width_(width) {}

  // Looks on disk. Returns the positions of the hashes that have no sound row there. A hash that is
  // given twice is returned once, so that copies of an image are computed once.
  std::vector<Index> find_missing(std::span<const ContentHash> images);

  // Rows are saved in packs, every so often and by flush().
  void add(const ContentHash& image, std::span<const float> row);
  void flush();

  // A row that was found, or added and flushed; any other that was looked for is empty. It stays
  // valid until release().
  std::span<const float> row(const ContentHash& image) const {
    const float* values = rows_.at(image);
    return {values, values == nullptr ? 0 : static_cast<std::size_t>(width_)};
  }

  // Frees the memory of all rows. Those on disk can be found again.
  void release() {
    rows_.clear();
    packs_.clear();
  }

 private:
  struct Entry {
    ContentHash image;
    std::uint64_t checksum;
  };

  // A SHA-256 is evenly spread already, so its first bytes serve as the map's hash.
  struct FirstBytes {
    std::size_t operator()(const ContentHash& hash) const noexcept;
  };

  void search_pack(const fs::path& path);
  Tensor write_pack() const;
  Tensor rows_of(const MappedFile& pack, Index count) const;

  fs::path folder_;
  Index width_;
  std::unordered_map<ContentHash, const float*, FirstBytes> rows_;  // null: wanted, but not found
  std::vector<Tensor> packs_;                                       // what `rows_` points into
  std::vector<Entry> new_entries_;
  std::vector<float> new_rows_;
  Stopwatch age_;
  double flushed_at_ = 0;
};

}  // namespace mvtta
