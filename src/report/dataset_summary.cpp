#include "report/dataset_summary.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.h"
#include "formats/text.h"
#include "report/draw/table.h"

namespace mvtta {
namespace {

Names samples_without(const Dataset& dataset, Index view) {
  Names names;
  for (const Sample& sample : dataset.samples) {
    if (!sample.has(view)) names.push_back(sample.name);
  }
  return names;
}

// For each view, how many samples have it and lack it, with up to three of those that lack it.
Table view_table(const Dataset& dataset) {
  Table table{"Views, the default first", {"view", "images", "missing", "missing from"}};
  for (Index view = 0; view < std::ssize(dataset.views); ++view) {
    Names missing = samples_without(dataset, view);
    const Index count = std::ssize(missing);
    missing.resize(std::min<Index>(count, 3));
    table.rows.push_back({dataset.views[view], decimal_cell(std::ssize(dataset.samples) - count, 0),
                          decimal_cell(count, 0), joined(missing)});
  }
  return table;
}

// For each class, its samples and groups, and its samples in each part of a given split.
Table class_table(const Dataset& dataset) {
  struct Tally {
    Index samples = 0;
    std::set<Index> groups;
    std::map<GivenSplit, Index> parts;
  };
  std::vector<Tally> tallies(dataset.classes.size());
  for (const Sample& sample : dataset.samples) {
    Tally& tally = tallies[sample.label];
    ++tally.samples;
    tally.groups.insert(sample.group);
    ++tally.parts[sample.split];
  }
  std::vector parts = {GivenSplit::kTrain, GivenSplit::kVal, GivenSplit::kTest};
  if (!dataset.has_split()) parts.clear();
  Table table{"Classes", {"class", "samples", "groups"}};
  for (const GivenSplit part : parts) table.header.push_back(to_string(part));
  for (Index label = 0; label < std::ssize(tallies); ++label) {
    Tally& tally = tallies[label];
    table.rows.push_back({dataset.classes[label], decimal_cell(tally.samples, 0),
                          decimal_cell(std::ssize(tally.groups), 0)});
    for (const GivenSplit part : parts)
      table.rows.back().push_back(decimal_cell(tally.parts[part], 0));
  }
  return table;
}

// The sets of images whose files are the same, byte for byte.
std::vector<Names> duplicate_names(const Dataset& dataset) {
  std::vector<Names> sets;
  for (const std::vector<Index>& rows : duplicate_rows(dataset)) {
    Names& names = sets.emplace_back();
    for (const Index row : rows) names.push_back(dataset.images[row].name());
  }
  return sets;
}

// "Read by the manifest m.csv: 12 images of 4 samples"
std::string what_was_read(const Dataset& dataset) {
  return concat("Read by ", dataset.layout, ": ", dataset.images.size(), " images of ",
                dataset.samples.size(), " samples");
}

std::string omissions_and_notes(const Dataset& dataset) {
  std::string text;
  for (const LeftOut& left_out : dataset.left_out)
    text += "Left out: " + to_string(left_out) + '\n';
  for (const std::string& note : dataset.notes) text += "Note: " + note + '\n';
  return text;
}

}  // namespace

std::string unlabelled_text(const Dataset& dataset) {
  return concat(what_was_read(dataset), ". All can be decoded.\n", omissions_and_notes(dataset));
}

std::string unlabelled_json(const Dataset& dataset) {
  return concat(R"({"images": )", dataset.images.size(), R"(, "samples": )", dataset.samples.size(),
                "}\n");
}

std::string dataset_text(const Dataset& dataset) {
  const std::vector<Names> duplicates = duplicate_names(dataset);
  std::string text = concat(what_was_read(dataset), " in ", dataset.groups.size(), " groups\n\n",
                            to_text(class_table(dataset)), '\n', to_text(view_table(dataset)),
                            "\nSets of duplicates: ", duplicates.size(), '\n');
  for (const Names& names : duplicates) text += "  " + joined(names, " = ") + '\n';
  return text + omissions_and_notes(dataset);
}

std::string dataset_json(const Dataset& dataset) {
  using Json = nlohmann::ordered_json;
  Json missing = Json::object();
  for (Index view = 1; view < std::ssize(dataset.views); ++view) {
    missing[dataset.views[view]] = samples_without(dataset, view);
  }
  Json left_out = Json::array();
  for (const auto& [reason, names] : dataset.left_out)
    left_out.push_back({{"reason", reason}, {"names", names}});
  const Json json = {{"classes", dataset.classes},
                     {"views", dataset.views},
                     {"images", dataset.images.size()},
                     {"samples", dataset.samples.size()},
                     {"groups", dataset.groups.size()},
                     {"named_groups", dataset.named_groups},
                     {"missing_views", missing},
                     {"duplicates", duplicate_names(dataset)},
                     {"left_out", left_out},
                     {"notes", dataset.notes}};
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';  // a path is any bytes
}

}  // namespace mvtta
