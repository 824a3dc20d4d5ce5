// Remembers which checks a GPU has passed, so that each is paid once. A failure is not remembered:
// a machine that has been mended is simply tried again.
#pragma once

#include <set>

#include "formats/files.h"
#include "graph/graph.h"

namespace mvtta {

class Verdicts {
 public:
  // `gpu` tells the card, its driver and the libraries from all others. This adds the build.
  explicit Verdicts(std::string gpu) : gpu_(std::move(gpu)) {}

  bool has_passed(const std::string& check) const;

  // A check that is `worth_keeping` is remembered by later processes too.
  void note_pass(const std::string& check, bool worth_keeping);

 private:
  fs::path note_for(const std::string& check) const;

  std::string gpu_;
  std::set<std::string> passed_;
};

// All that decides which kernels a graph runs: its ops, their windows, their wiring and their
// sizes.
std::string describe_plan(const Graph& graph);

}  // namespace mvtta
