// Downloads a file with curl, so that it appears whole or not at all.
#pragma once

#include <optional>

#include "formats/files.h"

namespace mvtta {

// What a file is known to be before it is fetched.
struct Pin {
  Index bytes;
  std::string sha256;

  bool matches(const fs::path& file) const;
};

// The HTTP statuses that we tell apart. A server may answer with any other.
enum class HttpStatus {
  kOk = 200,
  kBadRequest = 400,  // the first of the errors
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kRangeNotSatisfiable = 416,
};

// Fetches a URL with curl, which is started without a shell. The file appears only once it is
// whole and matches its pin. A pinned download that broke off goes on from there the next time.
// Returns kOk, or the error with which the server answered, and fails for any other cause.
// The caller keeps other processes away from `file`.
[[nodiscard]] HttpStatus download(const std::string& url, const fs::path& file,
                                  const std::optional<Pin>& pin = {});

// Says that a download failed for a cause that may pass, and what the user can do.
[[noreturn]] void fail_download(const std::string& cause);

}  // namespace mvtta
