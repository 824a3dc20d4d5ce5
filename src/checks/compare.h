// Two dumps, from `inspect` or from PyTorch, layer by layer.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "runtime/backend.h"

namespace mvtta {

// What made a dump. A folder of arrays that lacks this file can be compared all the same.
struct DumpOrigin {
  static constexpr const char* kFile = "dump.json";

  std::string backbone;
  Precision precision = Precision::kStrict;
  std::string backend;
  std::string weights_hash;
  std::vector<std::string> order;  // in which its layers are computed

  std::string json() const;
};

struct LayerDifference {
  std::string name;
  double error = 0;         // relative L2, of the worst image; infinite if there is none to give
  double normal = 0;        // what rounding alone was measured to give there
  std::string trouble;      // why it diverges, where that is not the size of the error
  double length_error = 0;  // |ln(length / the other's length)|, of the worst image
  bool all_zeros = false;   // in both dumps, so that their agreement shows nothing

  bool diverges() const;
};

struct Comparison {
  std::vector<LayerDifference> layers;  // in the order in which they are computed
  std::vector<std::string> unmatched;   // arrays that only one of the dumps has
  bool fast = false;                    // whether the normal errors are those of fast precision

  const LayerDifference* first_divergence() const;
};

// Errors are relative to the second dump. Fast precision's normal errors apply if `fast`, or if
// either dump says that it was made so. It compares the arrays that `only` names, or else all that
// both dumps have. It fails if those agree, but are too few or too empty to show anything.
Comparison compare_dumps(const std::filesystem::path& first, const std::filesystem::path& second,
                         bool fast = false, const std::vector<std::string>& only = {});

}  // namespace mvtta
