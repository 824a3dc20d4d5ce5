#include "features/cache_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <random>

#include "core/progress.h"
#include "core/stopwatch.h"
#include "formats/sha256.h"

namespace mvtta {
namespace {

using Time = fs::file_time_type;

constexpr std::size_t kHashDigits = 24;  // in the names of folders and packs
constexpr std::string_view kPackSuffix = ".rows";
constexpr std::string_view kJobSuffix = ".mvtta-job";

bool is_hash(std::string_view text) {
  return text.size() == kHashDigits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

bool is_pack(const fs::path& path) {
  return path.extension() == kPackSuffix && is_hash(path.stem().string());
}

// Nothing, if there is no such folder.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::error_code absent;
  std::vector<fs::path> paths(fs::directory_iterator(folder, absent), {});
  std::ranges::sort(paths);
  return paths;
}

Stopwatch since_start;  // of the process or, if it runs job after job, the end of the last

// The hidden file that marks a running job. It is locked and dated under a temporary name, and
// renamed last, so that no other process can find it half made.
class Job {
 public:
  explicit Job(const fs::path& root)
      : file_(root / concat('.', std::hex, std::random_device()(), '-', getpid())), lock_(file_) {
    // The disk's own clock is the one that dates the other files.
    const std::chrono::duration<double> age(since_start.seconds());
    fs::last_write_time(file_, fs::last_write_time(file_) - std::chrono::ceil<Time::duration>(age));
    const fs::path unnamed = file_;
    fs::rename(unnamed, file_ += kJobSuffix);
  }
  ~Job() { unlink(file_.c_str()); }

 private:
  fs::path file_;
  FileLock lock_;
};

Index chosen_limit = 0;  // 0 is none
std::mutex jobs_mutex;
std::map<fs::path, Job> jobs;  // of this process, by the cache's root

// The start of the oldest job that still runs, if any does. Removes the marks of killed ones.
std::optional<Time> oldest_start(const fs::path& root) {
  std::optional<Time> oldest;
  for (const fs::path& file : files_in(root)) {
    if (file.extension() != kJobSuffix) continue;
    std::error_code ended;
    const Time start = fs::last_write_time(file, ended);
    if (FileLock::is_held(file) && !ended) {
      oldest = std::min(start, oldest.value_or(start));
    } else {
      unlink(file.c_str());
    }
  }
  return oldest;
}

// --cache may name a folder that holds other things too, and those are never counted or removed.
bool is_ours(const fs::path& file) {
  const std::string name = file.filename();
  return is_pack(file) || name == kTrainingStateFile || name.starts_with(".mvtta.partial");
}

// 0 for a file that has just gone.
Index size_of(const fs::path& file) {
  std::error_code gone;
  const std::uintmax_t bytes = fs::file_size(file, gone);
  return gone ? 0 : static_cast<Index>(bytes);
}

// The earliest of times, for a file that has just gone.
Time last_use(const fs::path& file) {
  std::error_code gone;
  return fs::last_write_time(file, gone);
}

}  // namespace

std::string cache_folder_name(const std::string& title, const std::string& meaning) {
  return title + "-" + sha256(meaning).substr(0, kHashDigits);
}

std::string pack_name(std::string_view content) {
  return concat(sha256(content).substr(0, kHashDigits), kPackSuffix);
}

std::vector<fs::path> packs_in(const fs::path& folder) {
  std::vector<fs::path> packs = files_in(folder);
  std::erase_if(packs, [](const fs::path& file) { return !is_pack(file); });
  return packs;
}

std::map<fs::path, CacheContent> list_cache(const fs::path& root) {
  std::map<fs::path, CacheContent> folders;
  for (const fs::path& folder : files_in(root)) {
    const std::string name = folder.filename();
    const std::size_t dash = name.rfind('-');
    if (dash == std::string::npos || !is_hash(name.substr(dash + 1))) continue;
    std::error_code gone;
    for (const auto& entry : fs::directory_iterator(folder, gone)) {
      if (!is_ours(entry) || entry.is_symlink(gone) || !entry.is_regular_file(gone)) continue;
      CacheContent& content = folders[folder];
      content.title = name.substr(0, dash);
      content.files.push_back(entry);
      content.bytes += size_of(entry);
    }
  }
  return folders;
}

Index cache_limit() {
  if (chosen_limit > 0) return chosen_limit;
  const std::string text = environment("MVTTA_CACHE_LIMIT", "20");
  char* end = nullptr;
  const double gigabytes = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(gigabytes >= 0 && gigabytes <= 1e9)) {
    throw UsageError("MVTTA_CACHE_LIMIT must be a number of GB, such as 20 or 0.5, not " + text);
  }
  return static_cast<Index>(gigabytes * 1e9);
}

void set_cache_limit(Index bytes) { chosen_limit = bytes; }

void join_cache(const fs::path& root) {
  cache_limit();  // to refuse a wrong one before the work
  const std::lock_guard lock(jobs_mutex);
  try {
    make_folder(root);
    jobs.try_emplace(root, root);
  } catch (const std::runtime_error&) {
    return;  // a cache that cannot be written may still be read
  }
}

void mark_as_used(const fs::path& file) { utimensat(AT_FDCWD, file.c_str(), nullptr, 0); }

// Other processes may use and remove files meanwhile, so each is looked at again before it goes.
Index trim_cache(const fs::path& root, Index limit_bytes) {
  const std::map<fs::path, CacheContent> folders = list_cache(root);
  const std::optional<Time> spared_since = oldest_start(root);
  Index total = 0;
  for (const auto& folder : folders) total += folder.second.bytes;
  if (total < limit_bytes) return total;

  std::vector<std::pair<Time, fs::path>> by_use;
  for (const auto& folder : folders) {
    for (const fs::path& file : folder.second.files) by_use.emplace_back(last_use(file), file);
  }
  std::ranges::sort(by_use);
  for (const auto& [used, file] : by_use) {
    const Index bytes = size_of(file);
    if (total <= limit_bytes && bytes > 0) break;
    if (spared_since && used >= *spared_since) break;
    if (last_use(file) != used) continue;  // a job has just taken it up
    if (unlink(file.c_str()) == 0 || errno == ENOENT) total -= bytes;
    rmdir(file.parent_path().c_str());  // only if it is empty
  }
  return total;
}

CacheTrimmer::~CacheTrimmer() {
  const std::lock_guard lock(jobs_mutex);
  try {
    for (const auto& job : jobs) trim_cache(job.first, cache_limit());
  } catch (const std::exception& error) {
    warn(concat("the cache was not trimmed: ", error.what()));
  }
  jobs.clear();
  since_start = {};
}

}  // namespace mvtta
