#include "report/draw/table.h"

#include <algorithm>
#include <iomanip>

#include "core/error.h"
#include "core/lists.h"
#include "report/draw/markup.h"

namespace mvtta {
namespace {

struct Column {
  Index width = 0;
  bool numeric = false;
};

// Numbers are aligned on the right, so that their digits line up, and text on the left.
std::string line(const std::vector<Cell>& cells, const std::vector<Column>& columns) {
  std::string text;
  for (Index i = 0; i < std::ssize(cells); ++i) {
    const std::string gap(columns[i].width - letter_widths(cells[i].text), ' ');
    text += "  " + (columns[i].numeric ? gap + cells[i].text : cells[i].text + gap);
  }
  return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

}  // namespace

Cell decimal_cell(double value, int decimals) {
  return {concat(std::fixed, std::setprecision(decimals), value), value};
}

Cell significant_cell(double value) { return {concat(std::setprecision(6), value), value}; }

Cell percent_cell(double fraction) { return decimal_cell(100 * fraction, 1); }

Cell signed_percent_cell(double fraction) { return with_sign(percent_cell(fraction)); }

// A loss too small to show reads "+0.0" and not "-0.0".
Cell with_sign(Cell cell) {
  if (cell.text.front() == '-' && cell.text.find_first_not_of("-0.") == std::string::npos)
    cell.text.erase(0, 1);
  if (cell.text.front() != '-') cell.text.insert(cell.text.begin(), '+');
  return cell;
}

Table greatest_rows(Table table, Index column, Index count) {
  std::ranges::stable_sort(table.rows, std::greater(),
                           [&](const auto& row) { return row[column].number; });
  if (std::ssize(table.rows) > count) table.rows.resize(count);
  return table;
}

std::string to_text(const Table& table) {
  std::vector<std::vector<Cell>> rows = {{table.header.begin(), table.header.end()}};
  append(rows, table.rows);
  std::vector<Column> columns(table.header.size());
  for (const std::vector<Cell>& row : rows) {
    for (Index i = 0; i < std::ssize(row); ++i) {
      columns[i].width = std::max(columns[i].width, letter_widths(row[i].text));
      columns[i].numeric |= row[i].number.has_value();
    }
  }
  std::string text = table.title + '\n';
  for (const std::vector<Cell>& row : rows) text += line(row, columns);
  return text;
}

}  // namespace mvtta
