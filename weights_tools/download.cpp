#include "weights_tools/download.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <utility>
#include <vector>

#include "core/progress.h"
#include "formats/sha256.h"
#include "formats/stored_tensor.h"

namespace mvtta {
namespace {

using Sink = std::function<void(std::string_view bytes)>;

// Exit codes, from curl's manual.
constexpr int kCannotResume = 33;
constexpr int kNoSuchLocalFile = 37;

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_, O_CLOEXEC) != 0) fail("cannot create a pipe: ", std::strerror(errno));
  }
  ~Pipe() {
    close(ends_[0]);
    if (ends_[1] >= 0) close(ends_[1]);
  }

  int writing_end() const { return ends_[1]; }

  // Until the other process closes its end.
  void drain(const Sink& sink) {
    close(std::exchange(ends_[1], -1));
    std::vector<char> buffer(1 << 16);
    for (ssize_t count; (count = read(ends_[0], buffer.data(), buffer.size())) > 0;) {
      sink({buffer.data(), static_cast<std::size_t>(count)});
    }
  }

 private:
  int ends_[2] = {-1, -1};
};

pid_t start(std::vector<std::string> command, const Pipe& output, const Pipe& errors) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.writing_end(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.writing_end(), STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    fail("cannot start ", command[0], ", which downloads weights: ", std::strerror(error));
  return child;
}

struct Outcome {
  int exit_code;  // curl's. For one HTTP error it varies with curl's version and the protocol.
  HttpStatus status;
  std::string complaint;
};

// curl prints the body, and after it the three digits of the HTTP status. This passes on the body
// and returns the status. (Only curl 7.63 and later can print the status anywhere else.)
HttpStatus drain_body(Pipe& output, const Sink& sink) {
  constexpr std::size_t kDigits = 3;
  std::string held;
  output.drain([&](std::string_view bytes) {
    held += bytes;
    if (held.size() <= kDigits) return;
    sink({held.data(), held.size() - kDigits});
    held.erase(0, held.size() - kDigits);
  });
  return HttpStatus{std::atoi(held.c_str())};
}

// curl writes into a pipe, not the file, so that it cannot go on writing once we are killed.
Outcome run_curl(const std::string& url, Index first_byte, const Sink& sink) {
  Pipe output;
  Pipe errors;
  const pid_t curl = start({"curl", "--silent", "--show-error", "--fail", "--location", "--globoff",
                            "--connect-timeout", "30", "--speed-time", "300", "--write-out",
                            "%{http_code}", "--continue-at", concat(first_byte), "--url", url},
                           output, errors);
  const HttpStatus status = drain_body(output, sink);
  std::string complaint;
  errors.drain([&](std::string_view text) { complaint += text; });
  int ending = 0;
  waitpid(curl, &ending, 0);
  if (!WIFEXITED(ending)) fail_download("curl was killed");
  const int exit_code = WEXITSTATUS(ending);
  // A mirror may be a folder, named by a file:// URL. That has no status of its own.
  return {exit_code, exit_code == kNoSuchLocalFile ? HttpStatus::kNotFound : status,
          complaint.substr(0, complaint.find('\n'))};
}

Outcome append_rest(const std::string& url, const fs::path& partial,
                    const std::optional<Pin>& pin) {
  std::ofstream file(partial, std::ios::binary | std::ios::app);
  if (!file) fail(partial.string(), ": cannot write: ", std::strerror(errno));
  const auto first_byte = static_cast<Index>(fs::file_size(partial));
  if (pin && first_byte >= pin->bytes) return {0, HttpStatus::kOk};
  Index left = pin ? pin->bytes - first_byte : 0;
  Progress progress("Downloading MB", (left >> 20) + 1);
  return run_curl(url, first_byte, [&](std::string_view bytes) {
    if (!file.write(bytes.data(), std::ssize(bytes)).flush()) {
      fail(partial.string(), ": cannot write: ", std::strerror(errno));
    }
    if (!pin) return;
    const Index before = std::exchange(left, left - std::ssize(bytes));
    if (left < 0)
      fail("the server sends more than the ", pin->bytes, " bytes that the checkpoint has");
    progress.advance((before >> 20) - (left >> 20));
  });
}

}  // namespace

bool Pin::matches(const fs::path& file) const {
  const MappedFile content = map_file(file);
  return std::ssize(content.bytes) == bytes && mvtta::sha256(content.bytes) == sha256;
}

HttpStatus download(const std::string& url, const fs::path& file, const std::optional<Pin>& pin) {
  if (pin && fs::exists(file) && pin->matches(file)) return HttpStatus::kOk;
  const fs::path partial = file.string() + ".partial";
  if (!pin) fs::remove(partial);  // Nothing would show if the file had changed since.
  const bool resumed = fs::exists(partial);
  const Outcome outcome = append_rest(url, partial, pin);
  const bool refused = outcome.status >= HttpStatus::kBadRequest;
  const bool whole = outcome.exit_code == 0 && !refused;
  if (whole && (!pin || pin->matches(partial))) {
    fs::rename(partial, file);
    return HttpStatus::kOk;
  }
  const bool useless = whole || outcome.status == HttpStatus::kRangeNotSatisfiable ||
                       (outcome.exit_code == kCannotResume && !refused);
  if (useless || fs::is_empty(partial)) fs::remove(partial);
  if (useless && resumed) return download(url, file, pin);
  if (refused) return outcome.status;
  if (whole) fail("the download does not have the pinned SHA-256, ", pin->sha256);
  fail_download(printable(outcome.complaint));
}

void fail_download(const std::string& cause) {
  fail("the download failed (", cause, "); try again, or give a file with --weights");
}

}  // namespace mvtta
