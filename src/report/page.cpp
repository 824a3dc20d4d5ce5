#include "report/page.h"

#include <algorithm>

#include "core/error.h"
#include "core/lists.h"
#include "formats/csv.h"
#include "report/draw/html.h"
#include "report/draw/markup.h"

namespace mvtta {
namespace {

constexpr Index kMostRowsShown = 50;
constexpr Index kMostColumnsShown = 24;
constexpr std::size_t kMostBytesOfPictures = 400'000;  // in one call of `figures`

// What is too wide for the screen scrolls in this box, which the keyboard can reach.
std::string scrolling(const std::string& html) { return element("div", {{"tabindex", "0"}}, html); }

std::string as_csv(const Table& table) {
  std::string text = csv_row({table.header.begin(), table.header.end()});
  for (const std::vector<Cell>& row : table.rows) {
    std::vector<CsvCell> cells;
    cells.reserve(row.size());
    for (const Cell& cell : row)
      cells.push_back(cell.number ? CsvCell(*cell.number) : CsvCell(cell.text));
    text += csv_row(cells);
  }
  return text;
}

std::string as_html(const Table& table) {
  const auto line = [&](const char* tag, const std::vector<Cell>& cells) {
    std::string html = "<tr>";
    for (Index i = 0; i < std::min(std::ssize(cells), kMostColumnsShown); ++i) {
      html += concat('<', tag, table.rows[0][i].number ? " class=number>" : ">",
                     escaped(shortened(cells[i].text, kLongestText)), "</", tag, '>');
    }
    return html + "</tr>\n";
  };
  std::string html = concat("<table><caption>", escaped(table.title), "</caption>\n",
                            line("th", {table.header.begin(), table.header.end()}));
  for (Index i = 0; i < std::min(std::ssize(table.rows), kMostRowsShown); ++i)
    html += line("td", table.rows[i]);
  return html + "</table>";
}

}  // namespace

void Page::section(const std::string& title) { html_ += concat("<h2>", escaped(title), "</h2>\n"); }

void Page::paragraph(const std::string& text) { html_ += concat("<p>", escaped(text), "</p>\n"); }

void Page::figures(const Figures& figures, const std::string& how_to_read) {
  std::string html;
  Names too_large;
  for (const Figure& figure : figures) {
    if (!figure.table.header.empty()) save_table(figure.name, figure.table);
    if (figure.svg.empty()) continue;
    const std::string path = "plots/" + figure.name + ".svg";
    files_[path] = figure.svg;
    if (html.size() + figure.svg.size() <= kMostBytesOfPictures) {
      html += scrolling(figure.svg);
    } else {
      too_large.push_back(path);
    }
  }
  if (html.empty() && too_large.empty()) return;
  const std::string rest =
      too_large.empty()
          ? ""
          : concat(" Too large for this page, and saved beside it: ", joined(too_large), '.');
  html_ += figure_html(box("row", html), how_to_read + rest);
}

void Page::table(const std::string& name, const Table& table, const std::string& how_to_read) {
  save_table(name, table);
  if (table.rows.empty()) return;
  const bool whole =
      std::ssize(table.rows) <= kMostRowsShown && std::ssize(table.header) <= kMostColumnsShown;
  const std::string rest = whole ? "" : concat(" This is only the start of tables/", name, ".csv.");
  html_ += figure_html(box("row", scrolling(as_html(table))), how_to_read + rest);
}

void Page::save_table(const std::string& name, const Table& table) {
  files_["tables/" + name + ".csv"] = as_csv(table);
}

}  // namespace mvtta
