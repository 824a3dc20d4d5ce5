#include "report/draw/svg.h"

#include <cmath>

#include "core/error.h"
#include "report/draw/markup.h"

namespace mvtta {
namespace {

constexpr double kTitleSize = 13;

// A tenth of a pixel is finer than the eye can see, and keeps the file short.
double rounded(double pixels) { return std::round(pixels * 10) / 10; }

std::string attribute(const char* name, const std::string& value) {
  return concat(' ', name, "=\"", value, '"');
}

std::string attribute(const char* name, double pixels) {
  return attribute(name, concat(rounded(pixels)));
}

}  // namespace

// One element. A browser shows its <title> as the tip.
void Svg::shape(const char* tag, const std::string& attributes, const std::string& tip,
                const std::string& text) {
  const std::string title = tip.empty() ? "" : "<title>" + escaped(tip) + "</title>";
  body_ += concat('<', tag, attributes, '>', escaped(text), title, "</", tag, ">\n");
}

void Svg::text(Point at, const std::string& text, const TextStyle& style, const std::string& tip) {
  const std::string place = concat("translate(", rounded(at.x), ' ', rounded(at.y), ')',
                                   style.upward ? " rotate(-90)" : "");
  shape("text",
        attribute("transform", place) + attribute("dy", "0.35em") +
            attribute("font-size", style.size) + attribute("text-anchor", style.anchor) +
            attribute("fill", style.colour) + (style.bold ? attribute("font-weight", "bold") : ""),
        tip, text);
}

void Svg::line(const std::vector<Point>& points, const std::string& colour, double width,
               bool dashed) {
  std::string path;
  for (const Point& point : points) path += concat(rounded(point.x), ',', rounded(point.y), ' ');
  shape("polyline",
        attribute("points", path) + attribute("fill", "none") + attribute("stroke", colour) +
            attribute("stroke-width", width) + (dashed ? attribute("stroke-dasharray", "5 4") : ""),
        "");
}

void Svg::dot(Point at, double radius, const std::string& colour, const std::string& tip) {
  shape("circle",
        attribute("cx", at.x) + attribute("cy", at.y) + attribute("r", radius) +
            attribute("fill", colour),
        tip);
}

void Svg::box(Point corner, Point size, const std::string& fill, const std::string& outline,
              const std::string& tip) {
  shape("rect",
        attribute("x", corner.x) + attribute("y", corner.y) + attribute("width", size.x) +
            attribute("height", size.y) + attribute("fill", fill) + attribute("stroke", outline),
        tip);
}

std::string Svg::finish(Point size) const {
  size = {std::ceil(std::max(size.x, text_width(title_, kTitleSize) * 1.1 + 16)),
          std::ceil(size.y)};
  // Shapes are painted in order, so the white ground goes first, though its size is known last.
  Svg backdrop(title_);
  backdrop.box({}, size, "#fff");
  backdrop.text({8, 14}, title_, {.size = kTitleSize, .bold = true});
  return concat("<svg", attribute("xmlns", "http://www.w3.org/2000/svg"),
                attribute("width", size.x), attribute("height", size.y),
                attribute("viewBox", concat("0 0 ", size.x, ' ', size.y)),
                // A narrow page may shrink it, but not until its text is illegible.
                attribute("style", concat("min-width: ", rounded(0.8 * size.x), "px")),
                attribute("font-family", "Helvetica, Arial, sans-serif"), attribute("role", "img"),
                attribute("aria-label", escaped(title_)), ">\n", backdrop.body_, body_, "</svg>\n");
}

// An average letter is a little under 0.58 of the font's size wide.
double text_width(const std::string& text, double size) {
  return 0.58 * size * letter_widths(text);
}

}  // namespace mvtta
