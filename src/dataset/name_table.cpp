#include "dataset/name_table.h"

#include <algorithm>
#include <set>

#include "dataset/catalog_builder.h"

namespace mvtta {
namespace {

// Fails if a spare column looks like the groups or the split, and notes the others.
//
// A `group` column that only repeats the samples says nothing, and version 0.1 of `mvtta data
// --out` wrote one. It leaves room for a spare column to be the real groups. If none is, the groups
// count as named, unless they are a tree's `<label>/<sample>`, which recurs in every tree.
void check_spare_columns(Catalog& catalog, const SpareColumns& spare, const ColumnChoices& choices,
                         const std::string& file) {
  const auto is_own_group = [&](const Sample& s) { return catalog.groups[s.group] == s.name; };
  const bool repeats = !choices.chosen("group") && catalog.named_groups &&
                       std::ranges::all_of(catalog.samples, is_own_group);
  if (repeats) catalog.named_groups = false;
  spare.refuse_look_alikes(catalog, choices, file);
  if (repeats) catalog.named_groups = catalog.groups.front().find('/') == std::string::npos;
  const Names titles = spare.titles();
  if (!titles.empty()) catalog.add_note("columns that are not used: " + joined(titles));
}

}  // namespace

CsvReader open_table(std::string_view text, const std::string& file, const Names& roles,
                     const ColumnChoices& choices) {
  Names titles;
  for (const std::string& role : roles) titles.push_back(choices.title(role));
  try {
    CsvReader csv(text, file, titles);
    if (choices.chosen("path") && position_of("path", roles) < 0) {
      throw UsageError("--column path: no image is read here");
    }
    choices.require_among(csv.keys(), file);
    return csv;
  } catch (const MissingColumn& error) {
    const std::string& role = roles[position_of(error.title, titles)];
    if (choices.chosen(role)) throw UsageError(concat(error.what(), ", as --column asks"));
    fail(error.what(), "; if it has another name, add --column ", role, "=NAME");
  }
}

Catalog read_rows(CsvReader& csv, const std::string& file, const ColumnChoices& choices,
                  const std::vector<Index>& other_columns,
                  const std::function<void(Problems&)>& read_rest) {
  std::vector<Index> columns;  // one for each member of RowNames, or kNone where there is none
  for (const char* role : {"sample", "label", "view", "group", "split"}) {
    const std::string title = choices.title(role);
    columns.push_back(title.empty() ? kNone : csv.column(title).value_or(kNone));
  }
  std::set<Index> used(columns.begin(), columns.end());
  used.insert(other_columns.begin(), other_columns.end());
  SpareColumns spare;
  for (Index i = 0; i < std::ssize(csv.header()); ++i) {
    if (!used.contains(i)) spare.add(i, csv.header()[i]);
  }

  std::vector<Index> rows;  // as a spreadsheet counts them, for messages
  CatalogBuilder builder([&](Index i) { return concat(file, ", row ", rows[i]); },
                         !choices.to_answer());
  const auto cell = [&](Index i) { return columns[i] == kNone ? "" : csv.text(columns[i]); };
  while (csv.next()) {
    rows.push_back(csv.row());
    builder.add({cell(0), cell(1), cell(2), cell(3), cell(4)});
    spare.watch(csv.fields());
    read_rest(builder.problems);
  }
  if (rows.empty()) fail(file, ": there are no rows under the header");
  Catalog catalog = builder.finish();
  if (!choices.to_answer()) check_spare_columns(catalog, spare, choices, file);
  return catalog;
}

}  // namespace mvtta
