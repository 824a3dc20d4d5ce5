#include "features/embedder.h"

#include <iomanip>

#include "core/progress.h"
#include "core/threads.h"
#include "core/version.h"
#include "formats/problems.h"
#include "formats/sha256.h"

#include "weights_tools/fingerprint.h"

namespace mvtta {
namespace {

struct DeviceChanged {};

// What the cache knows an image by. A 16-bit one is another picture at each white level.
ContentHash cache_key(const ImageFile& image, Index white_level) {
  if (!image.header.deep) return image.content;
  return Sha256().add(bytes_of<std::uint8_t>(image.content)).add(concat(white_level)).digest();
}

// Some damage shows only in decoding. The work on all the other images is kept, and the damaged
// ones are reported together.
FloatRows all_or_nothing(Embedder::Attempt attempt) {
  fail_if_any(attempt.errors);
  return std::move(attempt.rows);
}

}  // namespace

Embedder::Embedder(Backend& backend, Weights weights, EmbedSettings settings)
    : backend_(backend), weights_(std::move(weights)), settings_(std::move(settings)) {
  if (weights_.hash.empty()) settings_.cache.clear();  // nothing would tell them from others
}

FloatRows Embedder::features(std::span<const ImageFile> images) {
  return all_or_nothing(try_features(images));
}

Embedder::Attempt Embedder::try_features(std::span<const ImageFile> images, Progress* progress) {
  const auto cache = [&]() -> RowCache& {
    return cache_for("features", "", feature_count(weights_));
  };
  return rows("Features", cache, images, &Network::features, progress);
}

FeatureRows Embedder::features_of(const std::vector<ImageFile>& images,
                                  const std::vector<Index>& chosen) {
  const FloatRows found = features(items_at(images, chosen));
  return {found.begin(), found.end()};
}

FloatRows Embedder::odin_logits(std::span<const ImageFile> images, const Head& head,
                                const OdinSettings& odin, Progress* progress) {
  const std::string details = concat(hash_tensors(head.tensors), ' ', std::setprecision(9),
                                     odin.temperature, ' ', odin.epsilon);
  const auto cache = [&]() -> RowCache& { return cache_for("odin", details, head.classes()); };
  const auto pass = [&](Network& network, const ImageStream& stream, const RowSink& sink) {
    network.odin_logits(stream, head, odin, sink);
  };
  return all_or_nothing(rows("ODIN", cache, images, pass, progress));
}

void Embedder::release_rows() {
  for (auto& entry : caches_) entry.second.release();
}

fs::path Embedder::cache_folder(const std::string& kind, const std::string& details) const {
  return row_folder(kind, concat(details, ' ', settings_.white_level));
}

// All that can change a row, but its cache_key, goes into the name of its folder.
fs::path Embedder::row_folder(const std::string& kind, const std::string& details) const {
  const Preprocessing how = preprocessing();
  const std::string meaning = concat(feature_digest(), ' ', jpeg_decoder_version(), ' ',
                                     weights_.hash, weights_.several_depths, ' ', backend_.name(),
                                     ' ', how.size, ' ', how.upright, how.bgr, ' ', details);
  const std::string title = concat(kind, '-', weights_.backbone(), '-', backend_.name());
  return settings_.cache / cache_folder_name(title, meaning);
}

RowCache& Embedder::cache_for(const std::string& kind, const std::string& details, Index width) {
  const fs::path folder = row_folder(kind, details);
  return caches_.try_emplace(folder, settings_.cache.empty() ? "" : folder, width).first->second;
}

// A GPU that turns out wrong  gives way to the CPU, whose rows belong elsewhere.
Embedder::Attempt Embedder::rows(const std::string& task,
                                 const std::function<RowCache&()>& find_cache,
                                 std::span<const ImageFile> images, const Pass& pass,
                                 Progress* progress) {
  try {
    return rows_on_this_device(task, find_cache(), images, pass, progress);
  } catch (const DeviceChanged&) {
    return rows_on_this_device(task, find_cache(), images, pass, progress);
  }
}

// Runs the pass over those images that the cache lacks, and then reads every row from the cache.
Embedder::Attempt Embedder::rows_on_this_device(const std::string& task, RowCache& cache,
                                                std::span<const ImageFile> images, const Pass& pass,
                                                Progress* progress) {
  std::vector<ContentHash> keys;
  keys.reserve(images.size());
  for (const ImageFile& image : images) keys.push_back(cache_key(image, settings_.white_level));
  const std::vector<Index> missing = cache.find_missing(keys);
  if (progress != nullptr) progress->advance(std::ssize(images) - std::ssize(missing));

  Names errors(images.size());
  const auto load = [&](Index i, std::span<std::uint8_t> pixels) {
    try {
      load_image_file(images[missing[i]], preprocessing(), pixels);
    } catch (const Error& error) {
      errors[missing[i]] = error.what();
    }
  };
  if (!missing.empty()) {
    if (!network_ || network_device_ != backend_.name())
      network_.emplace(backend_, weights_, settings_.batch);
    network_device_ = backend_.name();
    std::optional<Progress> own_bar;
    Progress& bar = progress != nullptr ? *progress : own_bar.emplace(task, std::ssize(missing));
    pass(*network_, {std::ssize(missing), load}, [&](Index i, std::span<const float> row) {
      if (backend_.name() != network_device_) throw DeviceChanged();
      if (errors[missing[i]].empty()) cache.add(keys[missing[i]], row);
      bar.advance();
    });
  }
  cache.flush();
  computed_ += std::ssize(missing);

  FloatRows found(keys.size());
  for (Index i = 0; i < std::ssize(keys); ++i) {
    found[i] = cache.row(keys[i]);
    if (found[i].empty() && errors[i].empty())
      errors[i] = images[i].name() + ": it is a copy of another image that cannot be decoded";
  }
  return {std::move(found), std::move(errors)};
}

}  // namespace mvtta
