#include "report/page.h"

#include <algorithm>

#include "core/error.h"
#include "formats/csv.h"
#include "report/draw/markup.h"

namespace mvtta {
namespace {

constexpr Index kMostRowsShown = 50;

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
    for (std::size_t i = 0; i < cells.size(); ++i) {
      html += concat('<', tag, table.rows[0][i].number ? " class=number>" : ">",
                     escaped(cells[i].text), "</", tag, '>');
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
  for (const Figure& figure : figures) {
    if (!figure.table.header.empty()) save_table(figure.name, figure.table);
    if (figure.svg.empty()) continue;
    files_["plots/" + figure.name + ".svg"] = figure.svg;
    html += "<div>" + figure.svg + "</div>\n";
  }
  if (!html.empty()) add_figure(html, how_to_read);
}

void Page::table(const std::string& name, const Table& table, const std::string& how_to_read) {
  save_table(name, table);
  if (table.rows.empty()) return;
  const std::string rest = std::ssize(table.rows) <= kMostRowsShown
                               ? ""
                               : concat(" These are the first ", kMostRowsShown, " of the ",
                                        table.rows.size(), " rows in tables/", name, ".csv.");
  add_figure("<div>" + as_html(table) + "</div>\n", how_to_read + rest);
}

void Page::save_table(const std::string& name, const Table& table) {
  files_["tables/" + name + ".csv"] = as_csv(table);
}

void Page::add_figure(const std::string& html, const std::string& how_to_read) {
  html_ += concat("<figure><figcaption>", escaped(how_to_read), "</figcaption>\n<div class=row>\n",
                  html, "</div></figure>\n");
}

}  // namespace mvtta
