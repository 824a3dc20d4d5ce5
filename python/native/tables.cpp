// CSV files, written and read by the program's own rules, so that a name comes back as it went in.
#include "core/watcher.h"
#include "dataset/numbering.h"
#include "formats/csv.h"
#include "formats/files.h"
#include "formats/text.h"
#include "native.h"

namespace mvtta::python {
namespace {

using Column = std::variant<In<double, 1>, Names>;

void write_table(const nb::bytes& path, const Names& titles, const std::vector<Column>& columns,
                 Index rows) {
  AtomicFile file(text_of(path));
  const nb::gil_scoped_release released;
  std::string text = csv_row({titles.begin(), titles.end()});
  for (Index row = 0; row < rows; ++row) {
    Watcher::stop_if_interrupted();
    std::vector<CsvCell> cells;
    cells.reserve(columns.size());
    for (const Column& column : columns)
      std::visit([&](const auto& values) { cells.emplace_back(values.data()[row]); }, column);
    text += csv_row(cells);
  }
  file.write(text);
  file.commit(/*durable=*/false);
}

// The titles, and then the cells of each column.
std::pair<Names, std::vector<Names>> read_table(const std::string& text) {
  CsvReader csv(text, "the table", {});
  std::vector<Names> columns(csv.header().size());
  while (csv.next()) {
    for (Index i = 0; i < std::ssize(columns); ++i) columns[i].push_back(csv.text(i));
  }
  return {csv.header(), std::move(columns)};
}

// The number that a manifest gives to each row's group. A split follows these numbers.
std::vector<Index> number_groups(const Names& rows) {
  Numbering groups;
  for (const std::string& name : rows) groups.number(name);
  groups.settle_spellings();
  std::ranges::sort(groups.names, naturally_before);
  Numbering sorted;
  for (const std::string& name : groups.names) sorted.number(name);
  std::vector<Index> numbers(rows.size());
  std::ranges::transform(rows, numbers.begin(), [&](auto& name) { return sorted.number(name); });
  return numbers;
}

}  // namespace

void bind_tables(nb::module_& module) {
  module.def("write_table", write_table);
  module.def("number_groups", number_groups);
  module.def("read_table", read_table, WithoutGil());
}

}  // namespace mvtta::python
