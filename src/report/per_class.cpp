#include "report/per_class.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "method/evaluation/per_class.h"
#include "recipes/recipe.h"
#include "report/summary.h"

namespace mvtta {
namespace {

std::vector<ClassResult> headline_classes(const Results& results) {
  return per_class(results.set, results.overall.policy(results.headline).decisions);
}

// A share of no samples is not 0, but unknown.
void add_share_json(nlohmann::ordered_json& json, const std::string& name, const RightShare& some) {
  json[name] = json[name + "_interval"] = nullptr;
  if (some.samples == 0) return;
  json[name] = some.share();
  json[name + "_interval"] = {some.interval.low, some.interval.high};
}

std::vector<Cell> share_to_read(const RightShare& some) {
  const std::string count = concat(some.right, " of ", some.samples);
  if (some.samples == 0) return {"none", "", count};
  return {percent_cell(some.share()), range(some.interval, percent_cell), count};
}

std::vector<Cell> share_numbers(const RightShare& some) {
  if (some.samples == 0) return {"", "", ""};
  return {percent_cell(some.share()), percent_cell(some.interval.low),
          percent_cell(some.interval.high)};
}

// The page has room for only so many rows, so the classes that are missed most come first.
Table classes_to_read(const Results& results, const std::vector<ClassResult>& classes) {
  std::vector<Index> order = numbers_below(std::ssize(classes));
  std::ranges::stable_sort(order, {}, [&](Index k) {
    return classes[k].recall.samples > 0 ? classes[k].recall.share() : INFINITY;
  });
  Table table = {
      policy_title(results.headline) + ", in percent, from the lowest recall",
      {"class", "groups", "recall", "95% interval", "right", "precision", "95% interval", "right"}};
  for (const Index k : order) {
    std::vector<Cell> row = {results.set.classes[k], decimal_cell(classes[k].recall.groups, 0)};
    append(row, share_to_read(classes[k].recall));
    append(row, share_to_read(classes[k].precision));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table class_numbers(const Results& results, const std::vector<ClassResult>& classes) {
  Table table = {"",
                 {"class", "samples", "groups", "predicted", "right", "recall", "recall low",
                  "recall high", "precision", "precision low", "precision high"}};
  for (Index k = 0; k < std::ssize(classes); ++k) {
    const auto& [recall, precision] = classes[k];
    std::vector<Cell> row = {results.set.classes[k]};
    for (const Index count : {recall.samples, recall.groups, precision.samples, recall.right})
      row.push_back(decimal_cell(count, 0));
    append(row, share_numbers(recall));
    append(row, share_numbers(precision));
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace

nlohmann::ordered_json per_class_json(const Results& results) {
  const std::vector<ClassResult> classes = headline_classes(results);
  nlohmann::ordered_json::object_t all;  // appended as to a list, which needs no search
  all.reserve(classes.size());
  for (Index k = 0; k < std::ssize(classes); ++k) {
    const auto& [recall, precision] = classes[k];
    nlohmann::ordered_json entry = {{"samples", recall.samples},
                                    {"groups", recall.groups},
                                    {"predicted", precision.samples},
                                    {"right", recall.right}};
    add_share_json(entry, "recall", recall);
    add_share_json(entry, "precision", precision);
    all.emplace_back(results.set.classes[k], std::move(entry));
  }
  return all;
}

void add_per_class(Page& page, const Results& results) {
  const std::vector<ClassResult> classes = headline_classes(results);
  page.section("Each class");
  page.table("per-class", classes_to_read(results, classes),
             "Recall is the share of a class's samples that got it as their answer. Precision is "
             "the share of those answers that were right. A class with few groups has wide "
             "intervals, and among many classes some will look poor by chance.");
  page.save_table("per-class", class_numbers(results, classes));
}

}  // namespace mvtta
