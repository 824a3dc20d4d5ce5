#include <doctest/doctest.h>

#include "features/launcher.h"
#include "features/measurements.h"
#include "support/toy_job.h"

namespace mvtta::test {
namespace {

// Stands for a device that must not be used.
struct IdleBackend : Backend {
  explicit IdleBackend(std::string name) : given_name(std::move(name)) {}
  std::string name() const override { return given_name; }
  Index preferred_batch() const override { return 1; }
  std::unique_ptr<Program> compile(const Graph&, bool) override { fail("compiled"); }

  std::string given_name;
};

struct CachedJob : ToyJob {
  EmbedSettings settings = {folder.path() / "cache"};
  std::span<ImageFile> images = std::span(dataset.images).first(5);

  // How many images a new Embedder has to compute.
  Index computed() {
    Embedder fresh(*backend, weights, settings);
    fresh.features(images);
    return fresh.computed();
  }
};

bool same(const FloatRows& a, const FloatRows& b) {
  return std::ranges::equal(a, b, std::ranges::equal);
}

TEST_CASE_FIXTURE(CachedJob, "cached features are the computed ones, and need no network") {
  CHECK(computed() == 5);
  IdleBackend idle(backend->name());
  CHECK(same(Embedder(idle, weights, settings).features(images), embedder.features(images)));
  IdleBackend other("another-device");
  CHECK(fails_with("compiled", [&] { Embedder(other, weights, settings).features(images); }));
}

TEST_CASE_FIXTURE(CachedJob, "whatever changes a feature is computed again, and nothing else") {
  computed();
  fs::rename(images[0].path, images[0].path + ".moved");
  images[0].path += ".moved";
  write_file(images[1].path, "P2 1 1 255 9");
  check_image_files(images);
  CHECK(computed() == 1);
  settings.batch = 2;
  CHECK(computed() == 0);
  settings.bgr = true;
  CHECK(computed() == 5);
  settings.upright = false;
  CHECK(computed() == 5);
  weights = seeded_weights(parse_backbone("resnet50"), /*tiny=*/true, 2);
  CHECK(computed() == 5);
  weights.several_depths = true;
  CHECK(computed() == 5);
  backend = open_backend("cpu", Precision::kFast);
  // The portable kernels have no 16-bit products, so there `fast` is `strict`.
  CHECK(computed() == (backend->precision() == Precision::kFast ? 5 : 0));
}

TEST_CASE_FIXTURE(CachedJob,
                  "another white level renews the rows of 16-bit images, and no others") {
  write_file(images[1].path, "P2 1 1 65535 1000");
  check_image_files(images);
  const auto row = [&](Index white_level) {
    settings.white_level = white_level;
    Embedder fresh(*backend, weights, settings);
    const std::span<const float> values = fresh.features(images)[1];
    return std::vector(values.begin(), values.end());
  };
  const std::vector<float> at_12_bits = row(4095);
  for (const Index white_level : {Index{1023}, kWhiteLevelAlone, kWhiteLevelOfEachImage}) {
    settings.white_level = white_level;
    CHECK(computed() == 1);
    CHECK(computed() == 0);
    CHECK(row(white_level) != at_12_bits);
  }

  write_file(images[1].path, "P2 1 1 255 62");  // 255 x 1000 / 4095
  check_image_files(images);
  CHECK(row(1023) == at_12_bits);
}

TEST_CASE_FIXTURE(CachedJob, "a data set's white level is chosen once, from its 16-bit images") {
  CHECK(choose_white_level(images, settings.cache) == 0);
  write_file(images[1].path, "P2 1 1 65535 700");
  write_file(images[3].path, "P2 1 1 65535 3000");
  check_image_files(images);
  CHECK(choose_white_level(images) == 4095);
  CHECK(choose_white_level(images, settings.cache) == 4095);
  for (const ImageFile& image : images) fs::remove(image.path);  // so none can be decoded again
  CHECK(choose_white_level(images, settings.cache) == 4095);
  CHECK(choose_white_level(images.first(2), settings.cache) == 1023);
}

TEST_CASE_FIXTURE(CachedJob, "ODIN's logits are kept for each head and setting") {
  const auto odin_computed = [&](std::uint64_t seed, const OdinSettings& odin) {
    Embedder fresh(*backend, weights, settings);
    const Head head = initial_head({feature_count(weights), 3}, 0, seed);
    CHECK(same(fresh.odin_logits(images, head, odin), embedder.odin_logits(images, head, odin)));
    return fresh.computed();
  };
  CHECK(odin_computed(1, {}) == 5);
  CHECK(odin_computed(1, {}) == 0);
  CHECK(odin_computed(2, {}) == 5);
  CHECK(odin_computed(1, {.temperature = 1}) == 5);
  CHECK(odin_computed(1, {.epsilon = 0}) == 5);
}

TEST_CASE_FIXTURE(CachedJob, "an image that changes after its check is refused, not cached") {
  const std::string before = read_file(images[2].path);
  write_file(images[2].path, "P2 1 1 255 9");
  CHECK(fails_with("(manifest row 4): it has changed", [&] { computed(); }));
  write_file(images[2].path, before);
  CHECK(computed() == 1);
}

TEST_CASE("the ranks' shares are each item once") {
  const std::vector<int> items = {1, 2, 3, 4, 5, 6, 7};
  for (Index count = 1; count < 10; ++count) {
    std::vector<int> gathered;
    for (Index number = 0; number < count; ++number) {
      for (const int item : Rank{number, count}.share(std::span(items))) gathered.push_back(item);
    }
    CHECK(gathered == items);
  }
}

}  // namespace
}  // namespace mvtta::test
