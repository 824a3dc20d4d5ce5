// The small pieces that the report's page is made of.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace mvtta {

using Attributes = std::vector<std::pair<std::string, std::string>>;

// The attributes' values are escaped here, and `html` is taken as it is.
std::string start_tag(const std::string& tag, const Attributes& attributes);
std::string element(const std::string& tag, const Attributes& attributes, const std::string& html);

// A <div> of that class.
std::string box(const std::string& style, const std::string& html);

// A picture or a table, with a sentence on how to read it.
std::string figure_html(const std::string& html, const std::string& how_to_read);

// A user's name for a class, a view or a sample. It is shortened, and its direction of writing does
// not spill into the sentence around it.
std::string name_html(const std::string& name);

// A share from 0 to 1 as a length in CSS.
std::string css_percent(double share);

}  // namespace mvtta
