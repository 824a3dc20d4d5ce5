#include "report/draw/markup.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>

#include "core/lists.h"

namespace mvtta {
namespace {

// Takes the first character off the text. Where there is none that XML allows, it takes one byte
// and gives U+FFFD, the replacement character.
Character take_character(std::string_view& text) {
  utf8proc_int32_t code = -1;
  const Index size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                      std::ssize(text), &code);
  const bool allowed = code >= ' ' && code != 0xFFFE && code != 0xFFFF;
  const std::string_view bytes = allowed ? text.substr(0, size) : "\uFFFD";
  text.remove_prefix(allowed ? size : 1);
  return {bytes, allowed ? code : 0xFFFD, allowed ? utf8proc_charwidth(code) : 1};
}

}  // namespace

std::vector<Character> characters(std::string_view text) {
  std::vector<Character> all;
  while (!text.empty()) all.push_back(take_character(text));
  return all;
}

// A character that means something in markup is written by its number: "<" becomes "&#60;".
std::string escaped(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::string_view character = take_character(text).bytes;
    const bool special = character.find_first_of("<>&\"") != std::string_view::npos;
    safe += special ? "&#" + std::to_string(character[0]) + ';' : character;
  }
  return safe;
}

std::string shortened(std::string_view text, Index most) {
  Names kept;
  while (!text.empty()) kept.emplace_back(take_character(text).bytes);
  if (std::ssize(kept) > most) {
    kept.erase(kept.begin() + most / 2, kept.end() - (most - most / 2));
    kept[most / 2] = "…";
  }
  return joined(kept, "");
}

Index letter_widths(std::string_view text) {
  Index width = 0;
  while (!text.empty()) width += take_character(text).width;
  return width;
}

// Every 3 bytes become 4 digits of 6 bits each, and "=" pads the last group (RFC 4648).
std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - start);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < count; ++i)
      bits |= static_cast<std::uint8_t>(bytes[start + i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= count ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace mvtta
