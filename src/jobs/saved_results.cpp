#include "jobs/saved_results.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "formats/csv.h"
#include "formats/folder_move.h"
#include "formats/text.h"

namespace mvtta {
namespace {

// What results.json says of the policy whose answers predictions.csv holds.
struct StatedFigures {
  Names views;
  Index samples = 0;
  Index groups = 0;  // the first release does not say
  double accuracy = 0;
  double mean_views = 0;
  bool gated = false;  // the paper's gate takes at most one extra view
  Names notes;
};

StatedFigures read_stated_figures(const fs::path& file) {
  const std::string text = read_file(file);
  try {
    const auto json = nlohmann::json::parse(text);
    const auto& policy = json.at("policies").at(json.at("headline").get<std::string>());
    StatedFigures stated = {json.at("views"),
                            json.at("samples").at("test"),
                            json.value("/groups/test"_json_pointer, 0),
                            policy.at("accuracy"),
                            policy.at("mean_views"),
                            policy.contains("best_test_accuracy")};
    if (!json.value("test_samples_unseen", true))
      stated.notes.emplace_back("its model may have been trained on the test samples");
    if (json.value("/slider/source"_json_pointer, "") == "hand")
      stated.notes.emplace_back("its threshold was set by hand, with --tau");
    if (json.contains("selective")) {
      stated.notes.emplace_back(
          "its --max-error plays no part here. The policy is compared as it answers without that, "
          "with no further views and no sample deferred");
    }
    if (json.contains("seeds") && json.at("seeds").at("seeds").size() > 1)
      stated.notes.push_back(
          concat("of its seeds only the first, ", json.at("seed"), ", is compared"));
    return stated;
  } catch (const nlohmann::json::exception& error) {
    fail(file.string(), " is not as mvtta writes it (", error.what(),
         "); to do without it, give the folder's predictions.csv in place of the folder");
  }
}

// The views are joined by " + ", which may also stand inside a name, as in "T1 + contrast".
Index count_views(std::string_view used, const Names& longest_first) {
  constexpr std::string_view kJoint = " + ";
  for (Index count = 1;; ++count) {
    const auto whole = std::ranges::find_if(longest_first, [&](const std::string& view) {
      return used.starts_with(view) &&
             (used == view || used.substr(view.size()).starts_with(kJoint));
    });
    const std::size_t end = whole != longest_first.end() ? whole->size() : used.find(kJoint);
    if (end >= used.size()) return count;
    used.remove_prefix(end + kJoint.size());
  }
}

// Leading zeros count only where they tell two of the samples apart.
void sort_by_key(std::vector<SavedAnswer>& answers, const fs::path& file) {
  const auto find_repeated = [&](const auto& key_of) {
    for (SavedAnswer& saved : answers) saved.key = key_of(saved.sample);
    std::ranges::sort(answers, {}, &SavedAnswer::key);
    return std::ranges::adjacent_find(answers, {}, &SavedAnswer::key);
  };
  if (find_repeated(key_without_zeros) == answers.end()) return;
  if (const auto twice = find_repeated(name_key); twice != answers.end())
    fail(file.string(), ": the sample `", twice->sample, "` has two rows. ", kSpreadsheetHint);
}

std::vector<SavedAnswer> read_predictions(const fs::path& file, Names views) {
  std::erase_if(views, [](const std::string& view) { return view.find('+') == std::string::npos; });
  std::ranges::sort(views, std::greater(), &std::string::size);
  const Names titles = {"sample", "group", "label", "prediction", "views_used"};
  const std::string text = read_file(file);
  CsvReader csv(text, file, titles);
  std::vector<Index> columns;
  // Under --max-error, the answers that results.json's `policies` describe have columns of their
  // own.
  for (const std::string& title : titles)
    columns.push_back(csv.column("headline_" + title).value_or(*csv.column(title)));
  std::vector<SavedAnswer> answers;
  while (csv.next()) {
    const Names cells = items_at(csv.fields(), columns);
    if (const Index empty = position_of("", cells); empty >= 0)
      csv.fail_here('`', titles[empty], "` is empty");
    if (!std::ranges::all_of(cells, is_utf8))
      csv.fail_here("the text is not UTF-8; a spreadsheet saves that as \"CSV UTF-8\"");
    const bool right = same_name(cells[2], cells[3]);
    answers.push_back(
        {cells[0], "", cells[1], cells[2], {cells[3], right, count_views(cells[4], views)}});
  }
  if (answers.empty()) fail(file.string(), ": there are no rows under the header");
  sort_by_key(answers, file);
  return answers;
}

// A spreadsheet may have lost rows, or made two names one, and the figures would then be wrong.
void require_stated_figures(const std::vector<SavedAnswer>& answers, const StatedFigures& stated,
                            const fs::path& file) {
  double right = 0;
  double views = 0;
  std::set<std::string> groups;
  for (const SavedAnswer& saved : answers) {
    right += saved.answer.right;
    views += saved.answer.views;
    groups.insert(saved.group);
  }
  const auto require = [&](const char* what, double found, double expected) {
    if (std::abs(found - expected) < 0.5) return;
    fail(file.string(), " has ", std::llround(found), ' ', what, ", but results.json has ",
         std::llround(expected), ". If you changed it on purpose, give the file in place of its ",
         "folder. ", kSpreadsheetHint);
  };
  require("samples", answers.size(), stated.samples);
  require("right answers", right, stated.accuracy * stated.samples);
  require("views in all", views, stated.mean_views * stated.samples);
  if (stated.groups > 0) require("groups", groups.size(), stated.groups);
}

}  // namespace

std::string key_without_zeros(const std::string& name) {
  std::string key = name_key(name);
  if (all_digits(key)) key.erase(0, std::min(key.find_first_not_of('0'), key.size() - 1));
  return key;
}

SavedResults read_saved_results(const std::string& path) {
  if (!fs::exists(path)) fail(path, ": there is no such file or folder");
  if (fs::path(path).extension() == ".json")
    fail(path, ": give the folder of the results, or its predictions.csv");
  fs::path file = path;
  std::optional<StatedFigures> stated;
  if (fs::is_directory(path)) {
    finish_interrupted_output(path);
    file /= "predictions.csv";
    if (!fs::exists(file))
      fail(path, " holds no predictions.csv, which `run`, `evaluate` and `score` write with --out");
    const fs::path json = fs::path(path) / "results.json";
    if (fs::exists(json)) stated = read_stated_figures(json);
  }
  SavedResults results = {path, read_predictions(file, stated ? stated->views : Names())};
  if (stated) {
    require_stated_figures(results.answers, *stated, file);
    results.most_views = stated->gated ? 2 : std::ssize(stated->views);
    for (const std::string& note : stated->notes) results.notes.push_back(concat(path, ": ", note));
  }
  for (const SavedAnswer& saved : results.answers)
    results.most_views = std::max(results.most_views, saved.answer.views);
  return results;
}

}  // namespace mvtta
