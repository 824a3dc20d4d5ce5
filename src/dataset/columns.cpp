#include "dataset/columns.h"

#include <algorithm>

#include "formats/problems.h"
#include "formats/text.h"

namespace mvtta {
namespace {

const Names kRoles = {"sample", "label", "view", "path", "group", "split"};

// Titles that suggest a group: something that several samples may show, or come from.
const Names kGroupWords = {
    "group",     "grp",     "grouping", "patient", "pat",    "pt",          "pid",
    "mrn",       "subject", "subj",     "sub",     "person", "participant", "individual",
    "volunteer", "donor",   "identity", "case",    "study",  "exam",        "lesion",
    "specimen",  "slide",   "animal",   "mouse",   "object", "obj",         "instance",
    "scene",     "video",   "session",  "cluster"};
// Titles that suggest a split.
const Names kSplitWords = {
    "split",   "fold",       "kfold",      "cv",       "partition", "set",        "subset",
    "train",   "training",   "test",       "testing",  "traintest", "trainval",   "trainvaltest",
    "holdout", "istrain",    "istraining", "istest",   "isval",     "isvalid",    "isvalidation",
    "intrain", "intraining", "intest",     "trainset", "testset",   "trainingset"};
// What people add to say that a column identifies something.
const Names kIdWords = {"id",    "ids", "uid",    "uuid",        "identifier", "no",
                        "nr",    "num", "number", "name",        "code",       "key",
                        "index", "idx", "hash",   "instanceuid", "barcode",    "ref",
                        "label", "tag", "token",  "flag"};

bool is_optional(const std::string& role) { return role == "group" || role == "split"; }

// "Patient ID", "patient_id" and "PatientID#2" all give "patientid".
std::string letters_of(const std::string& title) {
  std::string letters = name_key(title);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

// Whether a title names one of these things. The word may stand alone, in the plural, or beside a
// word such as "id". So `case_id` and `tcga_case_id` name a case, while `patient_age` and
// `age_group` name no patient and no group.
bool names_one_of(const Names& words, const std::string& title) {
  const std::string letters = letters_of(title);
  return std::ranges::any_of(words, [&](const std::string& word) {
    const auto identifies = [&](const std::string& id) {
      const bool may_end_another_word = word.size() <= 3;  // "pt" ends "script"
      return letters == id + word ||
             (may_end_another_word ? letters == word + id : letters.ends_with(word + id));
    };
    if (letters.find(word) == letters.npos) return false;
    return letters == word || letters == word + 's' || std::ranges::any_of(kIdWords, identifies);
  });
}

// The permutation catches slips of the hand such as `gruop`.
bool titled_as_group(const std::string& title) {
  const std::string letters = letters_of(title);
  return names_one_of(kGroupWords, title) || letters.ends_with("patient") ||
         letters == "patientgroup" || letters == "subjectgroup" ||
         std::ranges::is_permutation(letters, std::string_view("group"));
}

bool titled_as_split(const std::string& title) {
  const std::string letters = letters_of(title);
  return names_one_of(kSplitWords, title) || letters.starts_with("split") ||
         letters.ends_with("split") || letters.ends_with("fold");
}

// The option for the user to paste, in quotation marks if a shell would not take it as one word.
std::string column_option(const std::string& role, const std::string& title) {
  const auto plain = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; };
  if (std::ranges::all_of(title, plain)) return concat("--column ", role, '=', title);
  std::string option = concat("--column '", role, '=');
  for (const char c : title) option += c == '\'' ? "'\\''" : std::string(1, c);
  return option + '\'';
}

}  // namespace

ColumnChoices::ColumnChoices(const Names& typed, bool to_answer) : to_answer_(to_answer) {
  for (const std::string& choice : typed) {
    const auto refuse = [&](const auto&... cause) {
      throw UsageError(concat("--column ", choice, ": ", cause...));
    };
    const std::size_t equals = choice.find('=');
    const std::string role = name_key(choice.substr(0, equals));
    if (equals == choice.npos || std::ranges::count(kRoles, role) == 0) {
      refuse("write ROLE=NAME, as in group=patient; the roles are ", joined(kRoles));
    }
    const std::string title = name_key(choice.substr(equals + 1));
    if (title.empty() && !is_optional(role)) refuse("only `group` and `split` may be absent");
    if (titles_.try_emplace(role, title).first->second != title) {
      refuse("`", role, "` has been given another column already");
    }
  }
  if (to_answer) titles_["group"] = titles_["split"] = "";
}

std::string ColumnChoices::title(const std::string& role) const {
  if (chosen(role)) return titles_.at(role);
  // After label=group, as for a treatment group, that column is not the group as well.
  const auto takes_it = [&](const auto& choice) { return choice.second == role; };
  return is_optional(role) && std::ranges::any_of(titles_, takes_it) ? "" : role;
}

void ColumnChoices::require_among(const Names& titles, const std::string& source) const {
  for (const auto& [role, title] : titles_) {
    if (title.empty() || std::ranges::count(titles, title) > 0) continue;
    throw UsageError(concat(column_option(role, title), ": ", source, " has no `", title, "`",
                            titles.empty() ? "" : ", only ", first_few(titles, 20)));
  }
}

void SpareColumns::Column::count(std::string_view cell) {
  filled += cell.empty() ? 0 : 1;
  if (!is_split_word(cell)) return;
  ++split_words;
  trains_or_tests = trains_or_tests || parse_split(cell) != GivenSplit::kVal;
}

std::string SpareColumns::Column::name() const {
  return title.empty() ? concat("column ", place + 1, " (no title)") : concat('`', title, '`');
}

// It asks and does not guess: to take a wrong column as the group or the split would change the
// figures as much as to pass over the right one.
void SpareColumns::refuse_look_alikes(const Catalog& catalog, const ColumnChoices& choices,
                                      const std::string& source) const {
  const bool lacks_groups = !catalog.named_groups && !choices.chosen("group");
  const bool lacks_split = !catalog.has_split() && !choices.chosen("split");
  Problems problems;
  for (const Column& column : columns_) {
    const auto ask = [&](const char* role, const char* meaning) {
      const std::string remedy = column.title.empty() ? concat("title it `", role, '`')
                                                      : "add " + column_option(role, column.title);
      problems.add(source, ": ", column.name(), " looks like the ", role, ". If ", meaning, ", ",
                   remedy, "; if there is no ", role, ", add --column ", role, '=');
    };
    if (column.filled == 0) continue;
    // Whatever its title, a column is a split if most of its cells are words such as "train".
    const bool holds_splits = column.trains_or_tests && 2 * column.split_words > rows_;
    if (holds_splits || titled_as_split(column.title)) {
      if (lacks_split) ask("split", "it says train, val or test for each sample");
    } else if (lacks_groups && titled_as_group(column.title)) {
      ask("group", "samples that share it must stay on one side of a split");
    }
  }
  problems.fail_if_any();
}

Names SpareColumns::titles() const {
  Names titles;
  for (const Column& column : columns_) {
    if (!column.title.empty() || column.filled > 0) titles.push_back(column.name());
  }
  return titles;
}

}  // namespace mvtta
