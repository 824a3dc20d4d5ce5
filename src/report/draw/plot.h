// The two kinds of picture in a report. Each becomes the text of an SVG file.
#pragma once

#include "method/matrix.h"
#include "report/draw/svg.h"
#include "report/draw/table.h"

namespace mvtta {

// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr const char* kBlue = "#0072b2";
constexpr const char* kOrange = "#e69f00";
constexpr const char* kGreen = "#009e73";
constexpr const char* kRed = "#d55e00";
constexpr const char* kPurple = "#cc79a7";
constexpr const char* kGrey = "#555";
constexpr const char* kSky = "#56b4e9";

enum class Mark {
  kCurve,     // a line through dots
  kDashes,    // a line for reference
  kLargeDot,  // results that stand alone
  kRange,     // a plain line, such as an interval
};

struct Series {
  std::string name;  // for the legend, unless it is empty
  std::string colour;
  Mark mark = Mark::kCurve;
  std::vector<Point> points;
};

struct Plot {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  std::vector<Point> also_in_view;  // so that several plots can share a scale
  Point size = {380, 260};          // without the legend
  bool whole_x = false;             // ticks at whole numbers only
};

std::string draw(const Plot& plot);
Table points_table(const Plot& plot);  // every point, with the name of its series

// The rows or the columns of a heat map.
struct Side {
  std::string title;
  std::vector<std::string> names;
};

struct HeatMap {
  std::string title;
  Side rows;
  Side columns;
  Matrix counts;                // each is shaded by its share of its row
  std::vector<Index> outlined;  // a column for each row, or none at all
};

// A map with many rows and few columns is laid on its side.
std::string draw(const HeatMap& map);

}  // namespace mvtta
