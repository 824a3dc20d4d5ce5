#include "report/draw/html.h"

#include "core/format.h"
#include "report/draw/markup.h"

namespace mvtta {

std::string start_tag(const std::string& tag, const Attributes& attributes) {
  std::string html = '<' + tag;
  for (const auto& [name, value] : attributes)
    html += concat(' ', name, "=\"", escaped(value), '"');
  return html + '>';
}

std::string element(const std::string& tag, const Attributes& attributes, const std::string& html) {
  return concat(start_tag(tag, attributes), html, "</", tag, '>');
}

std::string box(const std::string& style, const std::string& html) {
  return element("div", {{"class", style}}, html) + '\n';
}

std::string figure_html(const std::string& html, const std::string& how_to_read) {
  return element("figure", {}, html + element("figcaption", {}, escaped(how_to_read))) + '\n';
}

std::string name_html(const std::string& name) {
  return element("bdi", {{"title", shortened(name, kLongestText)}}, escaped(shortened(name, 32)));
}

std::string css_percent(double share) { return with_decimals(100 * share, 2) + '%'; }

}  // namespace mvtta
