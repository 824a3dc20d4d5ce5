// A broken installation of cuDNN is an Error that says what to install, and never ends the process.
#include "backends/cuda/cudnn_parts.h"

#include <doctest/doctest.h>

#include "support/files.h"

namespace mvtta::cuda {
namespace {

namespace fs = std::filesystem;

// Copies of a stand-in that says it was built for CUDA 12. No system has a library of their name.
struct Installation {
  test::TemporaryFolder folder;

  explicit Installation(const std::string& missing_part = "none") {
    for (const std::string part : {"", "_graph", "_engines_precompiled",
                                   "_engines_runtime_compiled", "_heuristic", "_ops", "_cnn"}) {
      if (part != missing_part) fs::copy_file(MVTTA_CUDNN_STAND_IN, path(part));
    }
  }
  std::string path(const std::string& part = "") const {
    return folder.path() / ("libstand_in" + part + ".so.9");
  }
};

TEST_CASE("cuDNN is loaded only if it is whole, and made for our CUDA") {
  CHECK(load_cudnn(Installation().path(), 12) != nullptr);
  CHECK(test::fails_with("built for CUDA 12): install all of cuDNN 9 for CUDA 13",
                         [] { load_cudnn(Installation().path(), 13); }));
  for (const std::string part : {"", "_graph", "_engines_precompiled", "_heuristic"}) {
    CHECK(test::fails_with("libstand_in" + part + ".so.9",
                           [&] { load_cudnn(Installation(part).path(), 12); }));
  }
}

}  // namespace
}  // namespace mvtta::cuda
