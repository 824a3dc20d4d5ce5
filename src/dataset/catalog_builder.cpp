#include "dataset/catalog_builder.h"

#include <algorithm>

#include "formats/text.h"

namespace mvtta {
namespace {

// Every sample has a place for every view, so memory grows with samples * views.
constexpr Index kMaxViews = 1000;

// Returns the names of classes or groups in natural order, and renumbers `member` of each sample.
Names sort_naturally(Names names, std::vector<Sample>& samples, Index Sample::*member) {
  std::vector<Index> order = numbers_below(std::ssize(names)), renumbered(names.size());
  std::ranges::sort(
      order, naturally_before, [&](Index i) -> auto& { return names[i]; });
  Names sorted;
  for (const Index old : order) {
    renumbered[old] = std::ssize(sorted);
    sorted.push_back(std::move(names[old]));
  }
  for (Sample& sample : samples) sample.*member = renumbered[sample.*member];
  return sorted;
}

// The spellings of one name, for a message: "`P3` = `p3`".
std::string spelled(const Names& spellings) { return '`' + joined(spellings, "` = `") + '`'; }

// Names both spellings, if they differ.
std::string quoted_as(const std::string& here, const std::string& first) {
  return here == first ? spelled({here}) : spelled({here, first});
}

// Tells the user which spellings were taken as one name, in case they were meant to differ.
void note_spellings(Catalog& catalog, Numbering& numbering, const char* kind) {
  Names variants;
  for (const auto& entry : numbering.settle_spellings()) variants.push_back(spelled(entry.second));
  if (variants.empty()) return;
  std::ranges::sort(variants, naturally_before);
  catalog.add_note(
      concat(kind, " that differ only in case, outer spaces or Unicode form are taken as one (",
             variants.size(), "): ", first_few(variants)));
}

}  // namespace

// Whether a row can be used at all. If not, its problem is recorded.
bool CatalogBuilder::has_valid_names(const RowNames& names) {
  const auto refuse = [&](const auto&... cause) {
    problems.add(place_(row_), ": ", cause...);
    return false;
  };
  if (names.sample.empty()) return refuse("`sample` is empty");
  if (names.label.empty() && needs_labels_) return refuse("`label` is empty");
  if (names.view.empty()) return refuse("`view` is empty");
  if (!is_utf8(names.sample + names.label + names.view + names.group)) {
    return refuse("the text is not UTF-8; a spreadsheet saves that as \"CSV UTF-8\"");
  }
  if (!parse_split(names.split)) return refuse("`", names.split, "` is not train, val or test");
  return true;
}

void CatalogBuilder::add(const RowNames& names) {
  ++row_;
  if (!has_valid_names(names)) return;
  Sample described{"",
                   classes_.number(names.label),
                   groups_.number(names.group),
                   {},
                   parse_split(names.split).value_or(GivenSplit::kNone)};
  // A name that is new gets the next free number, so this is then the sample's first row.
  const Index number = sample_names_.number(names.sample);
  if (number == std::ssize(samples_)) {
    samples_.push_back(described);
    first_rows_.push_back(row_);
  }
  Sample& sample = samples_[number];
  // Where labels may be left out, a sample needs its label in only one of its rows.
  if (classes_.names[sample.label].empty()) sample.label = described.label;
  if (names.label.empty()) described.label = sample.label;
  check_against_first_row(number, described, names.sample);

  const Index view = views_.number(names.view);
  if (view >= kMaxViews) {
    fail(place_(row_), ": more than the limit of ", kMaxViews,
         " views. A view is a name that samples share, such as `front`; a manifest or --pattern "
         "says which each image is");
  }
  if (view >= std::ssize(sample.images)) sample.images.resize(view + 1, kNone);
  if (sample.images[view] != kNone) {
    problems.add(place_(row_), ": sample ", quoted_as(names.sample, sample_names_.names[number]),
                 " repeats the view ", quoted_as(names.view, views_.names[view]), " of ",
                 place_(sample.images[view]));
  }
  sample.images[view] = row_;
}

// All rows of a sample must agree on its label, group and split.
void CatalogBuilder::check_against_first_row(Index number, const Sample& sample,
                                             const std::string& name) {
  const Sample& known = samples_[number];
  const auto compare = [&](const char* what, const std::string& here, const std::string& there) {
    if (here == there) return;
    problems.add(place_(row_), ": sample ", quoted_as(name, sample_names_.names[number]),
                 " has two ", what, ": `", here, "`, and `", there, "` in ",
                 place_(first_rows_[number]));
  };
  compare("labels", classes_.names[sample.label], classes_.names[known.label]);
  compare("groups", groups_.names[sample.group], groups_.names[known.group]);
  compare("splits", to_string(sample.split), to_string(known.split));
}

// No group may lie on both sides of a given split. Nor may a group or a split be blank where others
// are given, since that could put one subject on both sides unnoticed.
void CatalogBuilder::check_groups() {
  const auto has_split = [](const Sample& s) { return s.split != GivenSplit::kNone; };
  const bool any_split = std::ranges::any_of(samples_, has_split);
  const std::optional<Index> blank = groups_.find("");
  const auto variants = groups_.settle_spellings();
  // The split of a group's first sample is the one that all its others must have.
  std::vector<Index> first_member(groups_.names.size(), -1);
  std::vector<bool> reported(groups_.names.size());
  for (Index i = 0; i < std::ssize(samples_); ++i) {
    const Sample& sample = samples_[i];
    const auto report = [&](const auto&... cause) {
      problems.add(place_(first_rows_[i]), ": ", cause...);
    };
    if (sample.group == blank && groups_.names.size() > 1)
      report("`group` is empty, unlike other rows");
    if (any_split && !has_split(sample)) report("`split` is empty, unlike other rows");
    if (sample.group == blank || !has_split(sample) || reported[sample.group]) continue;
    Index& first = first_member[sample.group];
    if (first < 0) first = i;
    if (samples_[first].split == sample.split) continue;
    reported[sample.group] = true;
    const auto variant = variants.find(sample.group);
    report("group ",
           spelled(variant == variants.end() ? std::vector{groups_.names[sample.group]}
                                             : variant->second),
           " is on both sides of the split: ", to_string(sample.split), " here, and ",
           to_string(samples_[first].split), " in ", place_(first_rows_[first]),
           " (--column split= sets the split aside)");
  }
}

// In a label as short as the letter `a` or the genotype `Aa`, case may be what tells classes apart.
void CatalogBuilder::check_short_labels() {
  for (const auto& [label, spellings] : classes_.settle_spellings()) {
    if (name_key(spellings[0]).size() > 2) continue;
    const auto sample = std::ranges::find(samples_, label, &Sample::label);
    if (sample == samples_.end()) continue;
    problems.add(
        place_(first_rows_[sample - samples_.begin()]), ": the labels `",
        joined(spellings, "` and `"),
        "` may be one class or two; spell them alike, or make them differ in more than case");
  }
}

Catalog CatalogBuilder::finish() {
  check_groups();
  if (needs_labels_) check_short_labels();
  problems.fail_if_any();
  Catalog catalog{{.samples = std::move(samples_)}, /*named_groups=*/!groups_.find("")};
  note_spellings(catalog, sample_names_, "samples");
  note_spellings(catalog, classes_, "labels");
  note_spellings(catalog, views_, "views");
  note_spellings(catalog, groups_, "groups");
  // Sorting by name makes the numbering, and so the random split, independent of the rows' order.
  catalog.views = views_.names;
  catalog.classes = sort_naturally(classes_.names, catalog.samples, &Sample::label);
  for (Index i = 0; i < std::ssize(catalog.samples); ++i) {
    catalog.samples[i].name = std::move(sample_names_.names[i]);
    catalog.samples[i].images.resize(catalog.views.size(), kNone);
  }
  std::ranges::sort(catalog.samples, naturally_before, &Sample::name);
  if (catalog.named_groups) {
    catalog.groups = sort_naturally(groups_.names, catalog.samples, &Sample::group);
    return catalog;
  }
  // Where the data names no groups, each sample is a group of its own.
  for (Sample& sample : catalog.samples) {
    sample.group = std::ssize(catalog.groups);
    catalog.groups.push_back(sample.name);
  }
  return catalog;
}

}  // namespace mvtta
