#include "formats/files.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <random>
#include <utility>

namespace mvtta {
namespace {

[[noreturn]] void fail_with_errno(const fs::path& path, const char* action) {
  const int cause = errno;
  fail(path.string(), ": cannot ", action, ": ", std::strerror(cause));
}

// A file that is open for reading, with its size and kind in `status`.
struct InputFile {
  explicit InputFile(const fs::path& path, int flags = 0)
      : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | flags)) {
    if (descriptor < 0 || fstat(descriptor, &status) != 0) fail_with_errno(path, "read");
  }
  ~InputFile() { close(descriptor); }

  int descriptor;
  struct stat status = {};
};

// The file that writing to `path` should replace: a link's target, and never a device.
fs::path file_to_replace(const fs::path& path) {
  std::error_code unknown;
  const fs::file_status status = fs::status(path, unknown);
  if (!fs::exists(status) && path.has_filename()) return path;
  if (!fs::is_regular_file(status)) fail(path.string(), ": cannot write: it is not a plain file");
  return fs::is_symlink(path) ? fs::canonical(path) : path;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const InputFile file(path);
  std::string bytes(file.status.st_size + 1, '\0');  // a pipe's size is 0
  for (std::size_t filled = 0;;) {
    if (filled == bytes.size()) bytes.resize(2 * filled);
    const auto count = read(file.descriptor, bytes.data() + filled, bytes.size() - filled);
    if (count < 0) fail_with_errno(path, "read");
    filled += count;
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
  }
}

MappedFile map_file(const fs::path& path) {
  const InputFile file(path, O_NONBLOCK);  // or opening a named pipe would wait for a writer
  if (!S_ISREG(file.status.st_mode)) fail(path.string(), ": cannot read: it is not a plain file");
  const std::size_t size = file.status.st_size;
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (start == MAP_FAILED) fail_with_errno(path, "map");
  return {{static_cast<const char*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); })};
}

void make_folder(const fs::path& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) fail(path.string(), ": cannot create the folder: ", error.message());
}

AtomicFile::AtomicFile(const fs::path& path) : path_(file_to_replace(path)) {
  make_folder(path_.parent_path());
  std::random_device unique;  // a process id is not enough on a disk that machines share
  partial_ = path_.parent_path() / concat(".mvtta.partial-", std::hex, unique(), unique());
  descriptor_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno(path_, "write");
}

// After commit() the hidden name is gone already, so this removes only unfinished work.
AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  unlink(partial_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail_with_errno(path_, "write");
    bytes.remove_prefix(count);
  }
}

// A rename within one folder is atomic: a reader sees the old file or the new one, never a part.
void AtomicFile::commit(bool durable) {
  if (durable && fsync(descriptor_) != 0) fail_with_errno(path_, "write");
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with_errno(path_, "write");
  if (rename(partial_.c_str(), path_.c_str()) != 0) fail_with_errno(path_, "write");
}

void write_file(const fs::path& path, std::string_view bytes, bool durable) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit(durable);
}

FileLock::FileLock(const fs::path& path)
    : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_with_errno(path, "write");
  flock(descriptor_, LOCK_EX);
}

FileLock::~FileLock() { close(descriptor_); }

// Tries for the lock without waiting. A file that exists but cannot be opened counts as held, which
// is the safe guess for a caller who would remove it.
bool FileLock::is_held(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return errno != ENOENT;
  const bool held = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  return held;
}

std::string environment(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

fs::path user_cache_root() {
  if (std::string root = environment("XDG_CACHE_HOME"); !root.empty()) return root;
  if (const std::string home = environment("HOME"); !home.empty()) return fs::path(home) / ".cache";
  const passwd* user = getpwuid(getuid());
  if (user == nullptr) fail("there is no home folder to keep a cache in: set XDG_CACHE_HOME");
  return fs::path(user->pw_dir) / ".cache";
}

fs::path user_cache_folder() { return user_cache_root() / "mvtta"; }

}  // namespace mvtta
