#include "jobs/in_memory.h"

#include "core/progress.h"
#include "dataset/remarks.h"
#include "dataset/shared_images.h"
#include "images/white_level.h"
#include "jobs/models.h"

namespace mvtta::job {
namespace {

// As in a data set, the 16-bit pictures share one, so that a dim one stays dim.
Index white_level_of_pictures(const std::vector<ImageFile>& files,
                              const std::vector<Pixels>& frames) {
  std::vector<Index> peaks;
  for (const ImageFile& file : files) {
    if (file.header.deep) peaks.push_back(read_peak(file));
  }
  for (const Pixels& frame : frames) {
    if (const auto* deep = std::get_if<DeepImage>(&frame)) peaks.push_back(peak(*deep));
  }
  return peaks.empty() ? kWhiteLevelAlone : common_white_level(std::move(peaks));
}

void embed_frames(const Embedder& embedder, const std::vector<Pixels>& frames,
                  const RowSink& sink) {
  if (frames.empty()) return;
  const auto load = [&](Index i, std::span<std::uint8_t> pixels) {
    std::ranges::copy(prepared(frames[i], embedder.preprocessing()).pixels, pixels.begin());
  };
  Progress progress("Features", std::ssize(frames));
  Network(embedder.backend(), embedder.weights(), embedder.settings().batch)
      .features({std::ssize(frames), load}, [&](Index i, std::span<const float> row) {
        sink(i, row);
        progress.advance();
      });
}

// Each image is named after its place, for messages.
Dataset dataset_of_rows(const SampleSet& set) {
  Dataset data;
  static_cast<SampleSet&>(data) = set;
  data.images.resize(every_view(set, all_samples(set)).images.size());
  for (const Sample& sample : set.samples) {
    for (Index view = 0; view < set.view_count(); ++view) {
      if (sample.has(view))
        data.images[sample.images[view]].path = concat("[", sample.name, ", ", view, "]");
    }
  }
  return data;
}

}  // namespace

Image prepared(const Pixels& pixels, const Preprocessing& how) {
  const auto* deep = std::get_if<DeepImage>(&pixels);
  Image image{how.size, how.size, std::vector<std::uint8_t>(how.size * how.size * 3)};
  preprocess(deep != nullptr ? to_8_bits(*deep, how.white_level) : std::get<DecodedImage>(pixels),
             how, image.pixels);
  return image;
}

Tensor embed_pictures(const JobOptions& options, const std::vector<Picture>& pictures) {
  std::vector<ImageFile> files;
  std::vector<Pixels> frames;
  std::vector<Index> rows_of_files;
  std::vector<Index> rows_of_frames;
  for (Index row = 0; row < std::ssize(pictures); ++row) {
    const auto* path = std::get_if<std::string>(&pictures[row]);
    if (path != nullptr) files.push_back({*path});
    if (path == nullptr) frames.push_back(std::get<Pixels>(pictures[row]));
    (path != nullptr ? rows_of_files : rows_of_frames).push_back(row);
  }
  check_image_files(files);

  const CacheTrimmer trimmer;
  const std::unique_ptr<Backend> backend = open_device(options);
  const Index white_level =
      options.white_level > 0 ? options.white_level : white_level_of_pictures(files, frames);
  Embedder embedder(*backend, load_checkpoint(options),
                    {.cache = open_cache(options),
                     .batch = options.batch,
                     .upright = !options.ignore_exif,
                     .white_level = white_level});
  const Index width = feature_count(embedder.weights());
  std::vector<float> features(pictures.size() * width);
  const auto keep = [&](Index row, std::span<const float> values) {
    std::ranges::copy(values, features.begin() + row * width);
  };
  const FloatRows found = embedder.features(files);
  for (Index i = 0; i < std::ssize(found); ++i) keep(rows_of_files[i], found[i]);
  embed_frames(embedder, frames, [&](Index i, auto row) { keep(rows_of_frames[i], row); });
  return {{std::ssize(pictures), width}, std::move(features)};
}

Model fit(const JobOptions& options, const SampleSet& set) {
  const Settings settings = settled(options, /*several_heads=*/false);
  Dataset data = dataset_of_rows(set);
  FeatureTable table(options.reading.features, std::ssize(data.images));
  table.check_and_identify(data.images);
  // With default views alone it is an ordinary table, in which many rows may well be equal.
  if (data.images.size() > data.samples.size()) merge_groups_that_share_images(data);
  const Split split = with_validation(data, {.train = all_samples(data)}, settings.seed);
  remark_on(data, {split});

  const std::unique_ptr<Backend> backend = open_device(options);
  GivenFeatures source(*backend, std::move(table));
  Experiment experiment(data, source, split, new_model(data, source, settings, ""));
  experiment.train();
  experiment.select();
  experiment.model.split = {};
  return std::move(experiment.model);
}

}  // namespace mvtta::job
