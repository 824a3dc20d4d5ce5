#include "weights_tools/hub.h"

#include <algorithm>
#include <fstream>
#include <set>
#include <vector>

#include "core/progress.h"
#include "models/backbones.h"
#include "weights_tools/download.h"

namespace mvtta {
namespace {

const std::vector<std::string> kUsualFiles = {"model.safetensors", "pytorch_model.bin"};

Pin pin_of(const PinnedCheckpoint& pinned) { return {pinned.bytes, pinned.sha256}; }

bool has_checkpoint_extension(const fs::path& path) {
  static const std::set<fs::path> extensions = {".safetensors", ".pth",  ".pt",
                                                ".bin",         ".ckpt", ".tar"};
  return extensions.contains(path.extension());
}

fs::path hub_cache_folder() {
  const fs::path home = environment("HF_HOME", user_cache_root() / "huggingface");
  return environment("HF_HUB_CACHE", environment("HUGGINGFACE_HUB_CACHE", home / "hub"));
}

// The main branch's first.
std::vector<fs::path> snapshots(const fs::path& repository) {
  std::error_code none;
  std::vector<fs::path> folders(fs::directory_iterator(repository / "snapshots", none), {});
  std::string main;
  std::ifstream(repository / "refs" / "main") >> main;
  std::sort(folders.begin(), folders.end());
  std::stable_partition(folders.begin(), folders.end(),
                        [&](const fs::path& folder) { return folder.filename() == main; });
  return folders;
}

// As in Hugging Face's own client, the first of two variables that is not empty decides.
void require_online(const std::string& name) {
  static const std::set<std::string> true_values = {"1", "ON", "YES", "TRUE"};
  const char* variable =
      environment("HF_HUB_OFFLINE").empty() ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE";
  std::string value = environment(variable);
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return std::toupper(c); });
  if (true_values.contains(value)) {
    fail("no cache holds a good copy, and ", variable, " forbids a download; unset it, fetch the ",
         "model beforehand with `hf download ", name, "`, or give a file with --weights");
  }
}

// A revision is a branch or a commit.
std::string url_of(const std::string& name, const std::string& revision, const std::string& file) {
  std::string endpoint = environment("HF_ENDPOINT", "https://huggingface.co");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  return concat(endpoint, "/", name, "/resolve/", revision, "/", file);
}

// The hub does not tell strangers which private models exist. So we, who send no token, get 401 for
// a mistyped name just as for a private or a gated model. Mirrors tend to answer 404.
[[noreturn]] void explain_refusal(const std::string& name, HttpStatus status) {
  const std::string answer = concat("HTTP ", static_cast<int>(status));
  const std::string remedy =
      concat("check the name, or if the model is private or gated, fetch it with `hf download ",
             name, "` first");
  if (status == HttpStatus::kUnauthorized || status == HttpStatus::kNotFound)
    fail("there is no such file, and no such model on the server (", answer, "); ", remedy);
  if (status == HttpStatus::kForbidden) fail("the server denies access (", answer, "); ", remedy);
  fail_download(answer);
}

// The main branch can move and a commit cannot, but some mirrors serve only the branch. The hash is
// the same for both, so either may also finish a download that the other began.
fs::path download_pinned(const PinnedCheckpoint& pinned, const fs::path& folder) {
  const std::string& file = kUsualFiles[0];
  const auto ask = [&](const std::string& revision) {
    return download(url_of(pinned.name, revision, file), folder / file, pin_of(pinned));
  };
  if (pinned.commit.empty() || ask(pinned.commit) != HttpStatus::kOk) {
    const HttpStatus status = ask("main");
    if (status != HttpStatus::kOk) explain_refusal(pinned.name, status);
  }
  return folder / file;
}

// Only 404 means that a file does not exist. To go on after another error could lose the
// configuration, and so give the network the wrong mean.
bool download_if_present(const std::string& name, const std::string& file, const fs::path& folder) {
  const HttpStatus status = download(url_of(name, "main", file), folder / file);
  if (status != HttpStatus::kOk && status != HttpStatus::kNotFound) explain_refusal(name, status);
  return status == HttpStatus::kOk;
}

fs::path download_unpinned(const std::string& name, const fs::path& folder) {
  const bool exists = download_if_present(name, "config.json", folder);
  download_if_present(name, "preprocessor_config.json", folder);
  for (const std::string& file : kUsualFiles) {
    if (download_if_present(name, file, folder)) return folder / file;
  }
  if (!exists) explain_refusal(name, HttpStatus::kNotFound);
  fail("the model has neither ", kUsualFiles[0], " nor ", kUsualFiles[1],
       "; download its checkpoint, and give that file with --weights");
}

}  // namespace

bool is_hub_name(const std::string& source) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-").find(c) != std::string_view::npos;
  };
  const fs::path path = source;
  if (std::count(source.begin(), source.end(), '/') != 1 || !path.has_filename()) return false;
  return find_pinned(source) != nullptr ||
         (std::all_of(source.begin(), source.end(), allowed) && !fs::exists(path.parent_path()) &&
          !has_checkpoint_extension(path) && path.filename() != "..");
}

bool has_usual_name(const fs::path& file) {
  return std::ranges::count(kUsualFiles, file.filename().string()) > 0;
}

std::optional<fs::path> checkpoint_in(const fs::path& folder) {
  for (const std::string& name : kUsualFiles) {
    if (fs::exists(folder / name)) return folder / name;
  }
  std::vector<fs::path> found;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (has_checkpoint_extension(file) && !file.filename().string().starts_with('.'))
      found.push_back(file);
  }
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

std::optional<fs::path> find_in_hub_cache(const std::string& name) {
  const PinnedCheckpoint* pinned = find_pinned(name);
  for (const fs::path& snapshot :
       snapshots(hub_cache_folder() / ("models--" + as_file_name(name)))) {
    for (const std::string& usual : kUsualFiles) {
      fs::path file = snapshot / usual;
      if (fs::exists(file) && (pinned == nullptr || pin_of(*pinned).matches(file))) return file;
    }
  }
  return std::nullopt;
}

// Pinned checkpoints need no configuration, and timm's have it all in config.json. Hugging Face's
// client notes each file that it has asked for in vain.
fs::path with_whole_configuration(const std::string& name, const fs::path& file,
                                  const fs::path& folder) {
  const fs::path snapshot = file.parent_path();
  const fs::path absent = snapshot.parent_path().parent_path() / ".no_exist" / snapshot.filename();
  const auto is_missing = [&](const char* part) {
    return !fs::exists(snapshot / part) && !fs::exists(absent / part);
  };
  const bool needs_processor = !name.starts_with("timm/") && is_missing("preprocessor_config.json");
  if (find_pinned(name) != nullptr || (!is_missing("config.json") && !needs_processor)) return file;

  require_online(name);
  fs::remove_all(folder);
  make_folder(folder);
  for (const char* part : {"config.json", "preprocessor_config.json"}) {
    if (fs::exists(snapshot / part)) {
      fs::copy_file(snapshot / part, folder / part);
    } else {
      download_if_present(name, part, folder);
    }
  }
  fs::create_symlink(fs::absolute(file), folder / file.filename());
  return folder / file.filename();
}

fs::path download_from_hub(const std::string& name, const fs::path& folder) {
  require_online(name);
  make_folder(folder);
  inform("Downloading " + name + ", once");
  const PinnedCheckpoint* pinned = find_pinned(name);
  return pinned != nullptr ? download_pinned(*pinned, folder) : download_unpinned(name, folder);
}

std::string as_file_name(std::string name) { return name.replace(name.find('/'), 1, "--"); }

}  // namespace mvtta
