// Finds out which family a checkpoint is of, and what it calls each tensor.
#pragma once

#include "formats/stored_tensor.h"
#include "models/family.h"

namespace mvtta {

struct Naming {
  const Family* family;
  Convention convention;
  std::string prefix;      // what wrappers put in front, such as "state_dict.model."
  std::string classifier;  // the file's name for the classifier, or empty if it has none

  // The file's name for one of our tensors.
  std::string theirs(const std::string& ours) const;

  // How the names of all that follows the features start: "fc.", "heads." or "classifier.6.".
  std::string head_module() const;

  // The file's tensors that make up one of ours, one below the other. Most have one part.
  std::vector<std::string> parts_of(const std::string& ours) const;
};

// Drops "module", "_orig_mod" and the like, which PyTorch's wrappers put anywhere in a name.
StoredTensors without_wrappers(const StoredTensors& tensors);

// The family, convention and prefix under which the fewest landmarks are missing. Where a file
// holds several networks, `prefix` says how the wanted one's names start.
Naming recognise_naming(const StoredTensors& tensors, const std::string& prefix);

}  // namespace mvtta
