#include "weights_tools/fingerprint.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "core/threads.h"
#include "core/version.h"
#include "formats/sha256.h"

namespace mvtta {
namespace {

using namespace std::chrono_literals;

constexpr Index kSmallestWorthRemembering = 4 << 20;

std::string hash_values(const std::string& name, const Tensor& tensor) {
  if (!std::all_of(tensor.data(), tensor.data() + tensor.size(),
                   [](float x) { return std::isfinite(x); })) {
    fail("tensor ", name, " holds a NaN or an infinity");
  }
  std::string hash = sha256(bytes_of(tensor.values()));
  tensor.release_pages();
  return hash;
}

// What changes whenever the file does. Empty if that cannot be promised, or the file is small.
std::string stamp(const fs::path& file) {
  struct stat status = {};
  if (stat(file.c_str(), &status) != 0 || status.st_size < kSmallestWorthRemembering) return "";
  // A write within the same tick of the file system's clock would leave the time as it is.
  const auto tick = status.st_ctim.tv_nsec == 0 ? 2000ms : 20ms;
  const auto changed = 1s * status.st_ctim.tv_sec + 1ns * status.st_ctim.tv_nsec;
  const auto age = std::chrono::system_clock::now().time_since_epoch() - changed;
  if (age < tick - 20ms) return "";
  std::this_thread::sleep_for(tick - age);
  return concat(status.st_ino, ' ', status.st_size, ' ', changed.count(), ' ',
                status.st_mtim.tv_sec, ' ', status.st_mtim.tv_nsec);
}

}  // namespace

std::string hash_tensors(const Tensors& tensors) {
  const std::vector<std::pair<std::string, Tensor>> listed(tensors.begin(), tensors.end());
  std::vector<std::string> lines(listed.size());
  parallel_for(std::ssize(listed), [&](Index i) {
    const auto& [name, tensor] = listed[i];
    lines[i] = concat(name, ' ', to_string(tensor.shape()), ' ', hash_values(name, tensor), '\n');
  });
  Sha256 hash;
  for (const std::string& line : lines) hash.add(line);
  return hash.hex();
}

std::string hash_with_settings(const std::string& tensors_hash, const Weights& weights) {
  Sha256 hash;
  hash.add(tensors_hash)
      .add(bytes_of<float>(weights.mean))
      .add(bytes_of<float>(weights.deviation))
      .add(bytes_of<float>({&weights.layer_norm_epsilon, 1}));
  // Saved models of ViT-B/16 hold a hash without the heads, which its name implies.
  if (weights.architecture.heads > 0 && weights.backbone() != "vit_b16")
    hash.add(concat(weights.architecture.heads, " heads"));
  return hash.hex();
}

RememberedHash::RememberedHash(const fs::path& file) : file_(file), stamp_(stamp(file)) {}

std::string RememberedHash::of(const Tensors& tensors, const std::string& prefix) const {
  if (stamp_.empty() || stamp(file_) != stamp_) return hash_tensors(tensors);
  // A note is the hash and a seal, which ties it to this state of the file and shows damage.
  const auto sealed = [&](const std::string& hash) {
    return hash + sha256(concat(hash, stamp_, ' ', import_digest(), ' ', prefix));
  };
  const auto note_path = [&] {
    return user_cache_folder() / "weights" / "hashes" / sha256(fs::canonical(file_).string());
  };
  try {
    const std::string note = read_file(note_path());
    if (note == sealed(note.substr(0, 64))) return note.substr(0, 64);
  } catch (const Error&) {  // There is no note yet.
  }
  std::string hash = hash_tensors(tensors);
  try {
    write_file(note_path(), sealed(hash), /*durable=*/false);
  } catch (const Error&) {  // A cache that cannot be written costs time, and nothing else.
  }
  return hash;
}

}  // namespace mvtta
