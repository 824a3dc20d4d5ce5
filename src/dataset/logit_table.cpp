#include "dataset/logit_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "dataset/name_table.h"
#include "dataset/numbering.h"
#include "dataset/views.h"
#include "formats/files.h"
#include "formats/text.h"
#include "method/metrics.h"

namespace mvtta {
namespace {

// The columns "prefix:name", from left to right.
struct NamedColumns {
  Numbering numbering;
  std::vector<Index> places;
};

NamedColumns columns_with(const std::string& prefix, const CsvReader& csv) {
  NamedColumns columns;
  for (Index i = 0; i < std::ssize(csv.header()); ++i) {
    const std::string_view title = csv.header()[i];
    const std::size_t colon = title.find(':');
    if (colon == title.npos || name_key(title.substr(0, colon)) != prefix) continue;
    const std::string name(trimmed(title.substr(colon + 1)));
    if (name.empty() || !is_utf8(name)) csv.fail_here("`", title, "` needs a name, in UTF-8");
    const Index number = columns.numbering.number(name);
    if (number != std::ssize(columns.places)) {
      csv.fail_here("two columns are `", csv.header()[columns.places[number]], "` and `", title,
                    "`; names must differ in more than case, outer spaces or Unicode form");
    }
    columns.places.push_back(i);
  }
  return columns;
}

// Numbers the classes by their columns, so that logit k belongs to class k. A class may have a
// column and no sample. Where a title is spelled otherwise than its label, the label's spelling
// holds.
void order_classes(LogitTable& table, const Numbering& columns, const std::string& file) {
  Names classes = columns.names;
  std::vector<Index> places;
  for (const std::string& label : table.classes) {
    const std::optional<Index> place = columns.find(label);
    if (!place) fail(file, ": the label `", label, "` has no column `logit:", label, "`");
    places.push_back(*place);
    classes[*place] = label;
  }
  for (Sample& sample : table.samples) sample.label = places[sample.label];
  table.classes = std::move(classes);
}

// `run` leaves out the slow metrics where they decide nothing.
bool may_have_gaps(const std::string& name) {
  const Metric* metric = find_metric(name);
  return metric != nullptr && metric->needs == Needs::kNudgedLogits;
}

// Whether every row lies from 0 to 1 and sums to 1, as far as a few decimals can tell.
bool holds_probabilities(const LogitTable& table) {
  const std::span<const double> all = table.logits;
  for (std::size_t first = 0; first < all.size(); first += table.classes.size()) {
    const auto row = all.subspan(first, table.classes.size());
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    if (std::ranges::min(row) < 0 || std::abs(sum - 1) > 0.02) return false;
  }
  return true;
}

}  // namespace

LogitTable read_logit_table(const fs::path& path, const DatasetSettings& settings) {
  const std::string file = path;
  const std::string text = read_file(path);
  const ColumnChoices choices(settings.columns);
  CsvReader csv = open_table(text, file, {"sample", "label", "view"}, choices);
  const NamedColumns logits = columns_with("logit", csv);
  const NamedColumns own = columns_with("u", csv);
  if (logits.places.size() < 2) csv.fail_here("it needs a column `logit:<class>` for each class");
  std::vector<Index> number_columns = logits.places;
  append(number_columns, own.places);

  LogitTable table;
  for (const std::string& name : own.numbering.names) table.uncertainties.push_back({name});
  // A bad number is one problem among others, so that the user hears of them all at once.
  const auto read_numbers = [&](Problems& problems) {
    try {
      for (const Index column : logits.places) table.logits.push_back(csv.number(column));
      for (Index i = 0; i < std::ssize(own.places); ++i) {
        UncertaintyColumn& column = table.uncertainties[i];
        const bool not_measured = csv.text(own.places[i]).empty() && may_have_gaps(column.name);
        column.values.push_back(not_measured ? NAN : csv.number(own.places[i]));
      }
    } catch (const Error& error) {
      problems.add(error.what());
    }
  };
  static_cast<Catalog&>(table) = read_rows(csv, file, choices, number_columns, read_numbers);
  order_classes(table, logits.numbering, file);
  choose_table_views(table, settings.default_view, file);
  if (holds_probabilities(table)) {
    table.add_note(
        "every row of logits sums to 1, as probabilities do. If they are, these figures are "
        "wrong: give their logarithms");
  }
  return table;
}

}  // namespace mvtta
