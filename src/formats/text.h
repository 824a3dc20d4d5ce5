// Names as people write them.
#pragma once

#include <string>
#include <string_view>

#include "core/lists.h"

namespace mvtta {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whether there is at least one character, and all are digits.
bool all_digits(std::string_view text);

// Of the letters A to Z only.
std::string lower_case(std::string_view text);

// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

// The form in which names are compared. Names have the same key if they differ only in case,
// outer spaces or Unicode form.
std::string name_key(std::string_view name);

inline bool same_name(std::string_view first, std::string_view second) {
  return first == second || name_key(first) == name_key(second);
}

bool is_utf8(std::string_view text);

// Runs of digits compare as numbers: "view_2" comes before "view_10".
bool naturally_before(std::string_view first, std::string_view second);

}  // namespace mvtta
