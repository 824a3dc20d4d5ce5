// A table of logits from any other model, so that the method can be tried without images. Each row
// is one view of one sample:
//   sample,label,view,split[,group],logit:<class>...[,u:<name>...]
#pragma once

#include <filesystem>

#include "dataset/dataset.h"
#include "method/evaluation/replay.h"
#include "method/split.h"

namespace mvtta {

// A column `u:<name>`: the user's own uncertainty. Higher means less sure.
struct UncertaintyColumn {
  std::string name;
  std::vector<double> values;  // one for each row; NaN for an empty cell, which only ODIN may have
};

// The classes are in the order of their columns.
struct LogitTable : Catalog {
  std::vector<double> logits;  // [rows, classes]
  std::vector<UncertaintyColumn> uncertainties;
};

LogitTable read_logit_table(const std::filesystem::path& path,
                            const DatasetSettings& settings = {});

// A row for each view of the split's samples. Numbers keep every digit, and NaN is left empty.
void write_logit_table(const std::filesystem::path& path, const Outputs& outputs,
                       const Split& split);

}  // namespace mvtta
