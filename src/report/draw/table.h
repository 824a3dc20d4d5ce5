// A table of results, which the terminal and the report's page both show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/index.h"

namespace mvtta {

// Text, or a number together with the text that shows it.
struct Cell {
  Cell(std::string text) : text(std::move(text)) {}
  Cell(const char* text) : text(text) {}
  Cell(std::string text, double number) : text(std::move(text)), number(number) {}

  std::string text;
  std::optional<double> number;  // what the text shows, unrounded
};

Cell decimal_cell(double value, int decimals = 2);
Cell significant_cell(double value);        // enough digits to tell two thresholds apart
Cell percent_cell(double fraction);         // 0.8014 is "80.1"
Cell signed_percent_cell(double fraction);  // "+1.4"

// A number's cell, with a + where it has no -.
Cell with_sign(Cell cell);

struct Table {
  std::string title;
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows;
};

// The `count` rows with the greatest numbers in that column, the greatest first.
Table greatest_rows(Table table, Index column, Index count);

// The title, then columns that are aligned with spaces.
std::string to_text(const Table& table);

}  // namespace mvtta
