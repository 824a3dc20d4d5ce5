#include "images/image_file.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/progress.h"
#include "core/threads.h"
#include "formats/files.h"
#include "formats/problems.h"
#include "formats/sha256.h"
#include "images/image_formats.h"
#include "images/white_level.h"

namespace mvtta {
namespace {

// Calls the action with the file's bytes, and gives any Error the file's name and row.
template <class Action>
auto with_bytes(const ImageFile& file, const Action& action) try {
  return action(map_file(file.path).bytes);
} catch (const Error& error) {
  std::string_view cause = error.what();
  if (cause.starts_with(file.path + ": ")) cause.remove_prefix(file.path.size() + 2);
  fail(file.name(), ": ", cause);
}

// If a file changed after it was hashed, the cache would keep the new picture's result under the
// old picture's key.
void check_unchanged(const ImageFile& file, std::string_view bytes) {
  if (Sha256().add(bytes).digest() != file.content) fail("it has changed since it was checked");
}

}  // namespace

std::string ImageFile::name() const {
  if (path.empty()) return concat("(manifest row ", row, ")");
  return row == 0 ? path : concat(path, " (manifest row ", row, ")");
}

void check_image_file(ImageFile& file, bool decode) {
  with_bytes(file, [&](std::string_view bytes) {
    file.header = check_image(bytes);
    if (decode) decode_image(bytes, /*white_level=*/65535);
    file.picture = file.content = Sha256().add(bytes).digest();
  });
}

void check_image_files(std::span<ImageFile> files, bool decode) {
  std::vector<std::string> errors(files.size());
  Progress progress("Checking images", std::ssize(files));
  parallel_for(std::ssize(files), [&](Index i) {
    try {
      check_image_file(files[i], decode);
    } catch (const Error& error) {
      errors[i] = error.what();
    }
    progress.advance();
  });
  fail_if_any(errors);
}

std::string crop_note(std::span<const ImageFile> files) {
  // A square drops 25% of a 4:3 photograph and 33% of a 3:2 one, as in the backbones' training.
  constexpr double kUsualLoss = 0.35;
  std::vector<double> losses;
  for (const ImageFile& file : files) {
    const auto [short_side, long_side] = std::minmax(file.header.width, file.header.height);
    const double loss = 1 - static_cast<double>(short_side) / long_side;
    if (loss > kUsualLoss) losses.push_back(loss);
  }
  // A few odd ones, up to 5%, are not worth a note.
  if (20 * losses.size() <= files.size()) return "";
  std::ranges::sort(losses);
  return concat("The centre crop drops about ", std::lround(100 * losses[losses.size() / 2]),
                "% of the picture in ", losses.size(), " of ", files.size(),
                " images; pad them to a square if their ends matter.");
}

ContentHash read_picture_hash(const ImageFile& file) {
  return with_bytes(file, [&](std::string_view bytes) {
    check_unchanged(file, bytes);
    Sha256 hash;
    hash.add(concat(file.header.width, 'x', file.header.height));
    // A JPEG's compressed data stands for its pixels, which saves decoding large photographs twice.
    if (is_jpeg(bytes)) return hash.add(jpeg_scans(bytes)).digest();
    const auto of_pixels = [&](const auto& image) {
      return hash.add(bytes_of(std::span(image.pixels.get(), image.value_count()))).digest();
    };
    return file.header.deep ? of_pixels(decode_deep_image(bytes)) : of_pixels(decode_image(bytes));
  });
}

Index read_peak(const ImageFile& file) {
  return with_bytes(file, [&](std::string_view bytes) {
    check_unchanged(file, bytes);
    return peak(decode_deep_image(bytes));
  });
}

void load_image_file(const ImageFile& file, const Preprocessing& how,
                     std::span<std::uint8_t> pixels) {
  with_bytes(file, [&](std::string_view bytes) {
    preprocess(bytes, how, pixels);
    check_unchanged(file, bytes);
  });
}

}  // namespace mvtta
