#include "report/draw/plot.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/lists.h"
#include "report/draw/markup.h"
#include "report/draw/table.h"

namespace mvtta {
namespace {

constexpr double kSmallText = 11;
constexpr double kLegendRow = 17;

// Maps values to the pixels from `from` to `to`, between round numbers that enclose them all. The
// ticks lie at (first + i) * step, for i = 0, ..., steps.
class Axis {
 public:
  Axis(const std::vector<double>& values, double from, double to, double least_step)
      : from_(from), to_(to) {
    const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
    const double size = std::max(std::abs(*least), std::abs(*greatest));
    const bool flat = *greatest - *least <= 1e-12 * size || size < 1e-300;
    // Halving before subtracting cannot overflow. The step is about a fifth of the range.
    const double half_range = flat ? std::max(size / 20, 1e-3) : *greatest / 2 - *least / 2;
    step_ = std::max(round_step(half_range / 2.5), least_step);
    // The 1e-9 keeps a value that lies on a tick from adding a step through rounding.
    first_ = std::floor(*least / step_ + 1e-9) - (flat ? 1 : 0);
    steps_ = std::max(std::ceil(*greatest / step_ - 1e-9) - first_, 1.0);
  }

  double pixel(double value) const {
    return from_ + (to_ - from_) * (value / step_ - first_) / steps_;
  }

  std::vector<double> ticks() const {
    std::vector<double> values(static_cast<Index>(steps_) + 1);
    for (Index i = 0; i < std::ssize(values); ++i)
      values[i] = (first_ + i) * step_ + 0.0;  // not -0
    return values;
  }

  // With as many decimals as the step needs.
  std::string label(double tick) const {
    if (step_ < 1e-9 || step_ > 1e6) return significant_cell(tick).text;
    return decimal_cell(tick, std::max(0.0, -std::floor(std::log10(step_) + 1e-9))).text;
  }

 private:
  // The least of 1, 2 or 5 times a power of ten that is at least `rough`.
  static double round_step(double rough) {
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {1, 2, 5}) {
      if (factor * power >= rough * (1 - 1e-9)) return factor * power;
    }
    return 10 * power;
  }

  double from_;
  double to_;
  double step_;
  double first_;  // in steps
  double steps_;
};

// Every finite x, or every finite y, that the plot must show.
std::vector<double> coordinates(const Plot& plot, double Point::*which) {
  std::vector<Point> points = plot.also_in_view;
  for (const Series& series : plot.series) append(points, series.points);
  std::vector<double> values;
  for (const Point& point : points) {
    if (std::isfinite(point.*which)) values.push_back(point.*which);
  }
  return values.empty() ? std::vector{0.0} : values;
}

// The grid, the numbers at the ticks, and the title of each axis.
void draw_axes(Svg& svg, const Plot& plot, const Axis& x, const Axis& y) {
  const std::vector<double> across = x.ticks();
  const std::vector<double> up = y.ticks();
  const Point origin = {x.pixel(across.front()), y.pixel(up.front())};
  const Point far = {x.pixel(across.back()), y.pixel(up.back())};
  for (const double tick : across) {
    svg.line({{x.pixel(tick), origin.y}, {x.pixel(tick), far.y}}, "#e6e6e6");
    svg.text({x.pixel(tick), origin.y + 13}, x.label(tick), {kSmallText, "middle"});
  }
  for (const double tick : up) {
    svg.line({{origin.x, y.pixel(tick)}, {far.x, y.pixel(tick)}}, "#e6e6e6");
    svg.text({origin.x - 8, y.pixel(tick)}, y.label(tick), {kSmallText, "end"});
  }
  svg.text({(origin.x + far.x) / 2, origin.y + 30}, plot.x_label, {12, "middle"});
  svg.text({13, (origin.y + far.y) / 2}, plot.y_label, {12, "middle", true});
}

void draw_line(Svg& svg, const Series& series, const std::vector<Point>& pixels) {
  if (series.mark == Mark::kLargeDot) return;
  svg.line(pixels, series.colour, series.mark == Mark::kCurve ? 2 : 1.3,
           series.mark == Mark::kDashes);
}

// A curve of many points has no dots, since they would hide its line.
void draw_dot(Svg& svg, const Series& series, Point pixel, const std::string& tip) {
  if (series.mark == Mark::kLargeDot) svg.dot(pixel, 5.5, series.colour, tip);
  if (series.mark == Mark::kCurve && series.points.size() <= 30)
    svg.dot(pixel, 2.5, series.colour, tip);
}

// A point that is not finite has no place, and is left out.
void draw_series(Svg& svg, const Series& series, const Axis& x, const Axis& y) {
  std::vector<Point> pixels;
  for (const Point& point : series.points) {
    if (!std::isfinite(point.x) || !std::isfinite(point.y)) continue;
    pixels.push_back({x.pixel(point.x), y.pixel(point.y)});
    draw_dot(svg, series, pixels.back(), concat(series.name, ": ", point.x, ", ", point.y));
  }
  draw_line(svg, series, pixels);
}

// The legend goes in rows below the plot, where it can hide no point. Returns the y at which it
// ends.
double draw_legend(Svg& svg, const Plot& plot) {
  constexpr double kLeft = 14;
  Point at = {kLeft, plot.size.y + 6};
  double bottom = plot.size.y;
  for (const Series& series : plot.series) {
    if (series.name.empty()) continue;
    const std::string name = shortened(series.name, 56);
    const double width = 32 + text_width(name, kSmallText);
    if (at.x > kLeft && at.x + width > plot.size.x) at = {kLeft, at.y + kLegendRow};
    draw_line(svg, series, {at, {at.x + 18, at.y}});
    draw_dot(svg, series, {at.x + 9, at.y}, "");
    svg.text({at.x + 23, at.y}, name, {kSmallText});
    at.x += width;
    bottom = at.y + kLegendRow;
  }
  return bottom;
}

}  // namespace

Table points_table(const Plot& plot) {
  Table table = {plot.title, {"series", plot.x_label, plot.y_label}};
  for (const Series& series : plot.series) {
    for (const Point& point : series.points)
      table.rows.push_back({series.name, significant_cell(point.x), significant_cell(point.y)});
  }
  return table;
}

std::string draw(const Plot& plot) {
  const Axis x(coordinates(plot, &Point::x), 62, plot.size.x - 30, plot.whole_x ? 1 : 0);
  // Pixels count downwards, so the y axis runs from the larger number to the smaller.
  const Axis y(coordinates(plot, &Point::y), plot.size.y - 46, 36, 0);
  Svg svg(plot.title);
  draw_axes(svg, plot, x, y);
  for (const Series& series : plot.series) draw_series(svg, series, x, y);
  return svg.finish({plot.size.x, draw_legend(svg, plot)});
}

}  // namespace mvtta
