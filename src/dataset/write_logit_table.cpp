// Writes what logit_table.cpp reads.
#include <algorithm>

#include "core/threads.h"
#include "dataset/logit_table.h"
#include "formats/csv.h"
#include "formats/files.h"
#include "method/metrics.h"

namespace mvtta {
namespace {

// About so many numbers are turned into text at once, so that a large table is never held as text.
constexpr Index kNumbersAtOnce = 1 << 18;

struct LogitRow {
  Index sample = 0;
  Index view = 0;
  GivenSplit split = GivenSplit::kNone;
};

// Sample by sample. But a reader numbers the views as they first appear, and that order breaks ties
// between views. So the first row of each view goes to the top, in the views' order.
std::vector<LogitRow> logit_rows(const SampleSet& set, const Split& split) {
  std::vector<GivenSplit> parts(set.samples.size(), GivenSplit::kNone);
  for (const Index i : split.train) parts[i] = GivenSplit::kTrain;
  for (const Index i : split.validation) parts[i] = GivenSplit::kVal;
  for (const Index i : split.test) parts[i] = GivenSplit::kTest;

  std::vector<LogitRow> rows(set.view_count());
  for (const Index i : united({split.train, split.validation, split.test})) {
    for (Index view = 0; view < set.view_count(); ++view) {
      if (!set.samples[i].has(view)) continue;
      const bool first = rows[view].split == GivenSplit::kNone;
      (first ? rows[view] : rows.emplace_back()) = {i, view, parts[i]};
    }
  }
  std::erase_if(rows, [](const LogitRow& row) { return row.split == GivenSplit::kNone; });
  return rows;
}

std::string logit_line(const Outputs& outputs, const Names& metrics, const LogitRow& row) {
  const SampleSet& set = outputs.set;
  const Sample& sample = set.samples[row.sample];
  const Index image = sample.images[row.view];
  std::vector<CsvCell> cells = {sample.name, set.classes[sample.label], set.views[row.view],
                                to_string(row.split), set.groups[sample.group]};
  append(cells, outputs.logits[image]);
  for (const std::string& name : metrics) cells.emplace_back(outputs.uncertainties.at(name)[image]);
  return csv_row(cells);
}

}  // namespace

void write_logit_table(const fs::path& path, const Outputs& outputs, const Split& split) {
  Names metrics = metric_names();
  std::erase_if(metrics, [&](const auto& name) { return !outputs.uncertainties.contains(name); });
  std::vector<CsvCell> header = {"sample", "label", "view", "split", "group"};
  for (const std::string& name : outputs.set.classes) header.emplace_back("logit:" + name);
  for (const std::string& name : metrics) header.emplace_back("u:" + name);

  AtomicFile file(path);
  file.write(csv_row(header));
  const std::vector<LogitRow> rows = logit_rows(outputs.set, split);
  const Index step = 1 + kNumbersAtOnce / std::ssize(header);
  for (Index first = 0; first < std::ssize(rows); first += step) {
    Names lines(std::min(step, std::ssize(rows) - first));
    parallel_for(std::ssize(lines),
                 [&](Index i) { lines[i] = logit_line(outputs, metrics, rows[first + i]); });
    file.write(joined(lines, ""));
  }
  file.commit();
}

}  // namespace mvtta
