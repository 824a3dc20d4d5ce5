// One network without its weights: a family at one size, such as ResNet-34.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/builder.h"

namespace mvtta {

struct Family;
struct Weights;

struct Architecture {
  const Family* family = nullptr;
  std::string name;   // such as "resnet34", or "custom_resnet" for sizes that have no name
  bool tiny = false;  // the named design with few, narrow layers: for tests and self-checks

  // Takes normalised images [n, size, size, 3] to the parts of a row of features, each [n, width].
  // The network's usual features come first, and those from earlier depths follow. It may leave out
  // those that `Weights` does not ask for.
  std::function<std::vector<Value>(Builder&, Value image, const Weights&)> append;

  // `--finetune last-stage` trains from the first tensor whose name begins so.
  std::string last_stage;

  Index heads = 0;                  // of attention. It is the one size that no tensor shows.
  Index most_classified_parts = 1;  // how many of the first parts a classifier of its own may read
};

}  // namespace mvtta
