#include "features/feature_reader.h"

#include "core/lists.h"
#include "core/threads.h"
#include "features/feature_table.h"

namespace mvtta {
namespace {

// Calls `read` for each of the readings, on all threads. An Error spoils only its own.
void try_each(std::vector<Reading>& readings, const std::function<void(Index)>& read) {
  parallel_for(std::ssize(readings), [&](Index i) {
    try {
      read(i);
    } catch (const Error& error) {
      readings[i].error = error.what();
    }
  });
}

class ImageReader : public FeatureReader {
 public:
  ImageReader(std::vector<ImageFile>& images, Embedder& embedder)
      : images_(images), embedder_(embedder) {}

  std::vector<Reading> read(const std::vector<Index>& chosen, Progress& progress) override {
    std::vector<Reading> readings(chosen.size());
    try_each(readings, [&](Index i) { check_image_file(images_[chosen[i]]); });
    std::vector<Index> sound = numbers_below(std::ssize(chosen));
    progress.advance(std::erase_if(sound, [&](Index i) { return !readings[i].error.empty(); }));

    const auto [rows, errors] =
        embedder_.try_features(items_at(images_, items_at(chosen, sound)), &progress);
    for (Index i = 0; i < std::ssize(sound); ++i)
      readings[sound[i]] = {{rows[i].begin(), rows[i].end()}, errors[i]};
    embedder_.release_rows();
    return readings;
  }

  FloatRows odin_logits(const std::vector<Index>& chosen, const Head& head,
                        Progress& progress) override {
    progress.add_steps(std::ssize(chosen));
    return embedder_.odin_logits(items_at(images_, chosen), head, {}, &progress);
  }

 private:
  std::vector<ImageFile>& images_;
  Embedder& embedder_;
};

class TableReader : public FeatureReader {
 public:
  TableReader(const std::vector<ImageFile>& images, const fs::path& file, Index width)
      : images_(images), file_(file, std::ssize(images), width) {}

  std::vector<Reading> read(const std::vector<Index>& chosen, Progress& progress) override {
    std::vector<Reading> readings(chosen.size());
    try_each(readings, [&](Index i) {
      readings[i].features =
          naming_file(images_[chosen[i]].name(), [&] { return file_.row(chosen[i]); });
    });
    file_.release_pages();
    progress.advance(std::ssize(chosen));
    return readings;
  }

  FloatRows odin_logits(const std::vector<Index>&, const Head&, Progress&) override {
    fail("ODIN needs images, and not --features");
  }

 private:
  const std::vector<ImageFile>& images_;
  FeatureFile file_;
};

}  // namespace

std::unique_ptr<FeatureReader> image_reader(std::vector<ImageFile>& images, Embedder& embedder) {
  return std::make_unique<ImageReader>(images, embedder);
}

std::unique_ptr<FeatureReader> table_reader(const std::vector<ImageFile>& images,
                                            const fs::path& file, Index width) {
  return std::make_unique<TableReader>(images, file, width);
}

}  // namespace mvtta
