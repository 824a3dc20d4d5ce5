// The image files of a data set, which are all checked and hashed before any long work.
#pragma once

#include <array>
#include <span>
#include <string>

#include "images/preprocess.h"

namespace mvtta {

using ContentHash = std::array<std::uint8_t, 32>;  // a file's SHA-256

struct ImageFile {
  std::string path;
  Index row = 0;          // in its manifest, or 0
  ContentHash content{};  // once checked
  ContentHash picture{};  // the same for copies of a picture; `content` until identify_pictures
  ImageHeader header;     // likewise

  std::string name() const;  // for messages: "images/7.jpg (manifest row 12)"
};

// Checks and hashes the files on all threads. The Error has a line for each bad one.
// `decode` is slower, and also finds damage inside a JPEG's compressed data.
void check_image_files(std::span<ImageFile> files, bool decode = false);
void check_image_file(ImageFile& file, bool decode = false);

// For checked files: a sentence if the centre crop drops much of the pictures, else nothing.
std::string crop_note(std::span<const ImageFile> files);

// A hash of a checked file's picture alone. It is the same whatever the file's metadata and, but
// for JPEG, whatever its format and compression.
ContentHash read_picture_hash(const ImageFile& file);

// The peak, as white_level.h defines it, of a checked file whose header says `deep`.
Index read_peak(const ImageFile& file);

// Fills in the bytes [size, size, 3] of a checked file, which must not have changed since.
void load_image_file(const ImageFile& file, const Preprocessing& how,
                     std::span<std::uint8_t> pixels);

}  // namespace mvtta
