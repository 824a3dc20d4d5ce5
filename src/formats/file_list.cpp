#include "formats/file_list.h"

#include <algorithm>
#include <fstream>

#include "formats/sha256.h"

namespace mvtta {
namespace {

constexpr std::size_t kDigits = 64;

// The first release listed names alone, just after it wrote the files. So a file that is well
// younger than the list has been edited, unless it is the one that `select` rewrites.
std::string presumed_fingerprint(const fs::path& file, const fs::path& list) {
  std::error_code unknown;
  const auto written_by = fs::last_write_time(list) + std::chrono::minutes(1);
  const bool edited = fs::last_write_time(file, unknown) > written_by;
  return edited && file.filename() != "model.json" ? kNoFingerprint : fingerprint(file);
}

}  // namespace

std::string fingerprint(const fs::path& file) {
  if (!fs::is_regular_file(fs::symlink_status(file))) return kNoFingerprint;
  std::ifstream stream(file, std::ios::binary);
  Sha256 hash;
  for (std::string piece(1 << 16, '\0'); stream;) {
    stream.read(piece.data(), std::ssize(piece));
    hash.add({piece.data(), static_cast<std::size_t>(stream.gcount())});
  }
  return stream.eof() ? hash.hex() : kNoFingerprint;
}

void refuse_foreign_file(const fs::path& file, Index more) {
  fail(file.string(), " would be replaced, but mvtta did not write it, or it has been edited",
       more > 0 ? concat(" (nor ", more, " more)") : "", ": choose another --out, or give --force");
}

bool is_taken(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(fs::symlink_status(path, unknown));
}

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> names;
  if (!fs::is_directory(fs::symlink_status(folder))) return names;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

bool lies_inside(const fs::path& folder, const fs::path& name) {
  if (name.is_absolute() || !name.has_filename()) return false;
  fs::path above = folder;
  for (const fs::path& step : name.parent_path()) {
    std::error_code unknown;
    if (step == ".." || fs::is_symlink(above /= step, unknown)) return false;
  }
  return true;
}

// A list may have come with a copied folder, so it is believed only about files inside it.
FileList read_file_list(const fs::path& list, const fs::path& folder) {
  FileList files;
  std::error_code unknown;
  if (!fs::is_regular_file(list, unknown)) return files;
  std::ifstream lines(list);
  for (std::string line; std::getline(lines, line);) {
    // The first release wrote a bare name, with no fingerprint before it.
    const bool bare = line.find("  ") != kDigits;
    const fs::path name = bare ? line : line.substr(kDigits + 2);
    if (!lies_inside(folder, name) || !is_taken(folder / name)) continue;
    files.emplace(name, bare ? presumed_fingerprint(folder / name, list) : line.substr(0, kDigits));
  }
  return files;
}

std::string to_text(const FileList& files) {
  std::string text;
  for (const auto& [name, hash] : files) text += concat(hash, "  ", name.string(), '\n');
  return text;
}

}  // namespace mvtta
