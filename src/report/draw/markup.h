// Users' text, made safe for HTML and SVG.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/index.h"

namespace mvtta {

struct Character {
  std::string_view bytes;
  int code;     // its number in Unicode
  Index width;  // in Latin letters: 2 for a Chinese character, and 0 for a combining accent
};

// What XML forbids, such as a control character or a byte that is not UTF-8, becomes U+FFFD.
std::vector<Character> characters(std::string_view text);

// Stays text inside an element or a quoted attribute. What XML forbids, such as a control
// character or a byte that is not UTF-8, becomes U+FFFD.
std::string escaped(std::string_view text);

// No name in a tip or a table is longer than this, so that none can swell a page.
constexpr Index kLongestText = 200;

// At most `most` characters. The middle gives way, since names tend to differ at their ends.
std::string shortened(std::string_view text, Index most);

// How many Latin letters wide the text is in a terminal, and roughly in any font.
Index letter_widths(std::string_view text);

// Bytes as text, so that an image can lie inside the page that shows it.
std::string base64(std::string_view bytes);

}  // namespace mvtta
