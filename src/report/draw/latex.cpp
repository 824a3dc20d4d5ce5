#include "report/draw/latex.h"

#include <algorithm>
#include <iomanip>
#include <map>

#include "core/error.h"
#include "core/lists.h"

#include "report/draw/markup.h"

namespace mvtta {
namespace {

// A column with longer text than this, in letters, breaks its lines.
constexpr Index kLongestUnbrokenCell = 30;

// pdfLaTeX knows these, but stops at them unless its font has the encoding T1.
constexpr std::string_view kOnlyInT1 = "ĄąĘęĮįŲųǪǫ˛ÐðÞþĐđŊŋ«»‹›‚„";

// What TeX would obey, or print as another sign. After the \\ that ends a row, it also obeys [ and
// *. Babel makes " a command in many languages.
const std::map<char, std::string> kLatexSpellings = {
    {'\\', R"(\textbackslash{})"},
    {'{', R"(\{)"},
    {'}', R"(\})"},
    {'$', R"(\$)"},
    {'&', R"(\&)"},
    {'#', R"(\#)"},
    {'%', R"(\%)"},
    {'_', R"(\_)"},
    {'^', R"(\textasciicircum{})"},
    {'~', R"(\textasciitilde{})"},
    {'<', R"(\textless{})"},
    {'>', R"(\textgreater{})"},
    {'|', R"(\textbar{})"},
    {'`', R"(\textasciigrave{})"},

    {'"', R"(\texttt{\symbol{34}})"},
    {'[', "{[}"},
    {']', "{]}"},
    {'*', "{*}"},
    {'\x7F', " "},
};

std::string latex_text(std::string_view text) {
  std::string safe;
  for (const Character& character : characters(text)) {
    const char first = character.bytes.front();
    // Two of these would merge into one sign, as -- does into a dash.
    if (std::string_view("-,'").find(first) != std::string_view::npos && safe.ends_with(first))
      safe += "{}";
    const auto spelling = kLatexSpellings.find(first);
    safe += spelling != kLatexSpellings.end() ? spelling->second : character.bytes;
  }
  return safe;
}

// pdfLaTeX stops at a character that it does not know, such as a Chinese one. These lines make it
// print the character's number instead, within this table. XeLaTeX and LuaLaTeX do not use them.
std::string stand_ins(const std::string& texts) {
  std::map<int, std::string_view> beyond_ascii;
  for (const Character& character : characters(texts)) {
    if (character.code > 127) beyond_ascii[character.code] = character.bytes;
  }
  std::string lines;
  const auto needs_t1 = [](const auto& entry) {
    return kOnlyInT1.find(entry.second) != std::string_view::npos;
  };
  if (std::ranges::any_of(beyond_ascii, needs_t1))
    lines = "\\ifdefined\\Umathcode\\else\\fontencoding{T1}\\selectfont\\fi\n";
  for (const auto& [code, bytes] : beyond_ascii) {
    const std::string name = concat(R"(\csname u8:\detokenize{)", bytes, R"(}\endcsname)");
    lines += concat(R"(\expandafter\providecommand)", name, "{{[U+", std::hex, std::uppercase,
                    std::setfill('0'), std::setw(4), code, "]}}%\n");
  }
  return lines;
}

// Numbers go on the right, so that their digits line up.
std::string column_format(const Table& table, Index column) {
  Index longest = letter_widths(table.header[column]);
  bool numeric = false;
  for (const std::vector<Cell>& row : table.rows) {
    longest = std::max(longest, letter_widths(row[column].text));
    numeric |= row[column].number.has_value();
  }
  if (longest > kLongestUnbrokenCell) return R"(p{0.45\linewidth})";
  return numeric ? "r" : "l";
}

std::string column_formats(const Table& table) {
  std::string formats;
  for (Index i = 0; i < std::ssize(table.header); ++i) formats += column_format(table, i);
  return formats;
}

std::string latex_row(const std::vector<Cell>& cells) {
  Names texts;
  for (const Cell& cell : cells) texts.push_back(latex_text(cell.text));
  return joined(texts, " & ") + " \\\\";
}

}  // namespace

std::string to_latex(const Table& table, const std::string& remark) {
  const std::string title = latex_text(table.title);
  Names lines = {concat("\\caption[", title, "]{", title, ". ", latex_text(remark), "}\\smallskip"),
                 "\\begin{tabular}{" + column_formats(table) + '}', "\\hline",
                 latex_row({table.header.begin(), table.header.end()}), "\\hline"};
  for (const std::vector<Cell>& row : table.rows) lines.push_back(latex_row(row));
  return concat("\\begin{table}\n\\centering\n", stand_ins(joined(lines)), joined(lines, "\n"),
                "\n\\hline\n\\end{tabular}\n\\end{table}\n");
}

}  // namespace mvtta
