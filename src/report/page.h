// The report while it is being made: a page of sections, and the files that stand beside it.
//
// To add a section, write a function like this in a file of its own, and call it in report.cpp:
//
//   void add_speed(Page& page, const Results& results) {
//     page.section("How long it took");
//     page.figures({speed_plot(results)}, "A lower curve is faster.");
//   }
#pragma once

#include <map>

#include "report/draw/table.h"

namespace mvtta {

// A picture, with the table of its numbers. Either may be empty.
struct Figure {
  std::string name;  // of its files, without the ending
  std::string svg;
  Table table;
};

using Figures = std::vector<Figure>;

// Every string is plain text, which the page escapes, unless it is called `html`.
class Page {
 public:
  // Whatever is added from here on belongs to this section.
  void section(const std::string& title);
  void paragraph(const std::string& text);

  // Pictures of one kind, side by side as far as there is room. Each is also plots/NAME.svg, and
  // its numbers are tables/NAME.csv. One up to 420 pixels wide fits a phone, and a wider one
  // scrolls. Pictures that would swell the page are left to their files.
  void figures(const Figures& figures, const std::string& how_to_read);

  // Also tables/NAME.csv. Of a long table the page shows the first rows, and says so.
  void table(const std::string& name, const Table& table, const std::string& how_to_read);

  // Writes tables/NAME.csv and shows nothing, or replaces the file of a table that was shown.
  void save_table(const std::string& name, const Table& table);

  // Any other file that stands beside the page.
  void save_file(const std::string& path, const std::string& text) { files_[path] = text; }

  void add_html(const std::string& html) { html_ += html; }

  const std::string& html() const { return html_; }
  const std::map<std::string, std::string>& files() const { return files_; }

 private:
  std::string html_;
  std::map<std::string, std::string> files_;  // their contents, by their paths in the folder
};

}  // namespace mvtta
