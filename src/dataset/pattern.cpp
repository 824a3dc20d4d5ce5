// Reads file names by a pattern such as "{label}/{sample}_{view}". A pattern is a row of pieces,
// each fixed text or a field, and a name fits if it can be cut into those pieces in exactly one
// way.
#include <algorithm>

#include "dataset/layouts.h"
#include "formats/text.h"

namespace mvtta {
namespace {

// Fixed text, or a field: {name}, or {name:d} for digits alone.
struct Piece {
  std::string text;  // in lower case
  bool field = false;
  bool digits = false;
  bool label = false, view = false, group = false, split = false;  // a field's roles
};

using Pieces = std::vector<Piece>;
using Match = std::vector<std::string_view>;  // what each piece stands for

// "{label}_{sample:d}" gives the field label, the text "_", and the field sample, of digits alone.
Pieces parse_pattern(std::string_view pattern) {
  Pieces pieces;
  while (!pattern.empty()) {
    const bool field = pattern.starts_with('{');
    const std::size_t end = pattern.find(field ? '}' : '{');
    if (field && end == pattern.npos) throw UsageError("--pattern has a `{` with no `}`");
    std::string_view text = field ? pattern.substr(1, end - 1) : pattern.substr(0, end);
    pattern.remove_prefix(text.size() + (field ? 2 : 0));
    const bool digits = field && text.ends_with(":d");
    if (digits) text.remove_suffix(2);
    pieces.push_back({lower_case(text), field, digits});
  }
  return pieces;
}

// A pattern's fields are to it what columns are to a table. Returns those that have no role.
SpareColumns assign_roles(Pieces& pieces, const ColumnChoices& choices, const std::string& name) {
  SpareColumns spare;
  Names titles;
  for (Index i = 0; i < std::ssize(pieces); ++i) {
    Piece& piece = pieces[i];
    const std::string title = name_key(piece.text);
    if (!piece.field || title.empty()) continue;
    titles.push_back(title);
    piece.label = title == choices.title("label");
    piece.view = title == choices.title("view");
    piece.group = title == choices.title("group");
    piece.split = title == choices.title("split");
    const bool has_role = piece.label || piece.view || piece.group || piece.split;
    if (!has_role && title != choices.title("sample")) spare.add(i, piece.text);
  }
  choices.require_among(titles, name);
  if (choices.to_answer()) return spare;
  if (std::ranges::none_of(pieces, &Piece::label))
    throw UsageError("--pattern needs the field {label}");
  if (std::ranges::none_of(pieces, &Piece::view))
    throw UsageError("--pattern needs the field {view}");
  return spare;
}

// Tries every length for the next field, and recurses on the rest of the text. It stops at two
// matches, which are enough to call a name ambiguous. Two fields with no text between them part
// where digits start or end, as in "apple1".
void find_matches(const Pieces& pieces, std::string_view text, Match& match,
                  std::vector<Match>& found) {
  if (match.size() == pieces.size()) {
    if (text.empty()) found.push_back(match);
    return;
  }
  const Piece& piece = pieces[match.size()];
  const bool touches = match.size() + 1 < pieces.size() && pieces[match.size() + 1].field;
  const auto take = [&](std::size_t length) {
    match.push_back(text.substr(0, length));
    find_matches(pieces, text.substr(length), match, found);
    match.pop_back();
  };
  if (!piece.field) {
    if (lower_case(text.substr(0, piece.text.size())) == piece.text) take(piece.text.size());
    return;
  }
  for (std::size_t n = 1; n <= text.size() && found.size() < 2; ++n) {
    if (text[n - 1] == '/' || (piece.digits && !is_digit(text[n - 1]))) break;
    if (!touches || (n < text.size() && is_digit(text[n - 1]) != is_digit(text[n]))) take(n);
  }
}

// The names of a file that fits. Every named field but the view goes into the sample's name, since
// sample 1 of one class is not sample 1 of another. For the same reason, a group that touches the
// label includes it: "apple1" and "pear1" are two groups.
RowNames names_of(const Pieces& pieces, const Match& match) {
  RowNames names;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    if (!piece.field) continue;
    const bool touches = i > 0 && pieces[i - 1].field;
    if (piece.label) names.label = match[i];
    if (piece.view) names.view = match[i];
    if (piece.split) names.split = match[i];
    if (piece.group && touches && pieces[i - 1].label) names.group = names.label;
    if (piece.group) names.group += match[i];
    if (piece.view || piece.text.empty()) continue;
    names.sample.append(touches || names.sample.empty() ? "" : "/") += match[i];
  }
  return names;
}

// Names the first field on which the two matches differ.
[[noreturn]] void refuse_ambiguous(const Pieces& pieces, const std::vector<Match>& found) {
  const auto [a, b] = std::ranges::mismatch(found[0], found[1]);
  throw AmbiguousName(concat("the pattern fits in two ways, with {",
                             pieces[a - found[0].begin()].text, "} as `", *a, "` or `", *b,
                             "`; a field written as {sample:d} takes digits alone"));
}

}  // namespace

Layout pattern_layout(const std::string& pattern, const ColumnChoices& choices) {
  const std::string description = "the pattern " + pattern;
  // A pattern that does not end in an image's extension fits files with any extension.
  const bool any_extension = !has_image_extension(pattern);
  const bool has_wildcard = pattern.ends_with(".*") || pattern.ends_with(".{ext}");
  Pieces pieces = parse_pattern(has_wildcard ? without_extension(pattern) : pattern);
  const auto spare = std::make_shared<SpareColumns>(assign_roles(pieces, choices, description));
  const bool has_folders = pattern.find('/') != std::string::npos;
  const auto parse = [=](const std::string& path) -> std::optional<RowNames> {
    const std::string_view name = has_folders ? path : file_name(path);
    Match match;
    std::vector<Match> found;
    find_matches(pieces, any_extension ? without_extension(name) : name, match, found);
    if (found.size() > 1) refuse_ambiguous(pieces, found);
    if (found.empty()) return std::nullopt;
    spare->watch(found[0]);
    RowNames names = names_of(pieces, found[0]);
    // Without views, each image is a sample, and cat/1.jpg is not dog/1.jpg.
    if (names.view.empty()) names.sample.insert(0, path, 0, path.size() - name.size());
    return names;
  };
  return {.name = description, .parse = parse, .spare = spare};
}

bool has_image_extension(std::string_view path) {
  constexpr std::string_view kExtensions[] = {"jpg", "jpeg", "jpe",  "jfif", "png",  "bmp",  "pgm",
                                              "ppm", "pnm",  "webp", "heic", "heif", "avif", "dcm",
                                              "tif", "tiff", "gif",  "jp2",  "jxl",  "dicom"};
  const std::size_t dot = path.rfind('.');
  return dot != path.npos && std::ranges::count(kExtensions, lower_case(path.substr(dot + 1))) > 0;
}

}  // namespace mvtta
