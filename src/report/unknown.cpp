#include "report/unknown.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/format.h"
#include "method/evaluation/unknown.h"
#include "recipes/novelty/detector.h"
#include "recipes/recipe.h"
#include "report/draw/plot.h"

namespace mvtta {
namespace {

std::string score_title(const std::string& name) {
  if (name == "novelty") return "Novelty";
  return name == "novelty_single_view" ? "Novelty, single view" : policy_title(name);
}

std::string rate_in_words(double rate) { return concat(100 * rate, '%'); }

std::string called_in_words(const CalledUnknown& called) {
  return concat(as_percent(called.share), " (95% interval ", percent_cell(called.interval.low).text,
                " to ", percent_cell(called.interval.high).text, ") of the ", called.samples,
                " test samples");
}

// What became of the samples of one class that the model lacks.
struct UnknownClass {
  Index samples = 0;
  double caught = 0;
  std::map<Index, Index> labels;  // how often each of the model's classes was the nearest

  Index commonest_label() const {
    return std::ranges::max_element(labels, {}, [](auto& entry) { return entry.second; })->first;
  }
};

std::map<std::string, UnknownClass> class_by_class(const UnknownResult& unknown) {
  std::map<std::string, UnknownClass> classes;
  for (const Decision& decision : unknown.decisions) {
    UnknownClass& found = classes[unknown.set.classes[unknown.set.samples[decision.sample].label]];
    ++found.samples;
    ++found.labels[decision.answer];
    found.caught += !unknown.novelty.empty() && unknown.novelty.at(decision.sample).unknown;
  }
  return classes;
}

// Those that are neither called unknown nor deferred. Every such answer is wrong.
Index answered_count(const UnknownResult& unknown) {
  return std::ranges::count_if(unknown.decisions, [&](const Decision& decision) {
    return !decision.deferred &&
           (unknown.novelty.empty() || !unknown.novelty.at(decision.sample).unknown);
  });
}

Table separation_table(const Results& results) {
  Table table = {
      "Unknown classes against known ones",
      {"score", "AUROC", "95% interval",
       concat("% caught, at ", rate_in_words(results.unknown_rate), " of the known TEST samples")}};
  for (const Separation& score : results.unknown->separations) {
    const auto [low, high] = score.auroc_interval;
    table.rows.push_back({score_title(score.name), decimal_cell(score.auroc, 3),
                          concat(with_decimals(low, 3), " to ", with_decimals(high, 3)),
                          percent_cell(score.caught_at_rate)});
  }
  return table;
}

Table unknown_class_table(const Results& results) {
  Table table = {"The classes that the model lacks",
                 {"class", "samples", "% called unknown", "commonest label"}};
  for (const auto& [name, found] : class_by_class(*results.unknown)) {
    table.rows.push_back(
        {name, decimal_cell(found.samples, 0),
         results.unknown->novelty.empty() ? "" : percent_cell(found.caught / found.samples),
         results.set.classes[found.commonest_label()]});
  }
  return table;
}

Figure unknown_roc_plot(const UnknownResult& unknown) {
  constexpr std::array kCurveColours = {"#0072b2", "#56b4e9", "#d55e00", "#e69f00",
                                        "#009e73", "#cc79a7", "#999933", "#444444"};
  Plot plot = {.title = "Unknown samples caught, at every threshold",
               .x_label = "known samples above it (%)",
               .y_label = "unknown samples above it (%)",
               .series = {{"", "#999", Mark::kDashes, {{0, 0}, {100, 100}}}},
               .size = {380, 320}};
  Table table = {plot.title, {"score", plot.x_label, plot.y_label}};
  for (std::size_t i = 0; const Separation& score : unknown.separations) {
    Series curve = {score_title(score.name), kCurveColours[i++ % kCurveColours.size()],
                    Mark::kRange};
    for (const RocPoint& point : score.roc) {
      curve.points.push_back({100 * point.known, 100 * point.unknown});
      table.rows.push_back({curve.name, percent_cell(point.known), percent_cell(point.unknown)});
    }
    plot.series.insert(plot.series.begin() + 1, std::move(curve));  // the first are drawn on top
  }
  return {"unknown-roc", draw(plot), table};
}

void add_separations(Page& page, const Results& results) {
  page.table("unknown-scores", separation_table(results),
             "The AUROC is the chance that an unknown sample scores higher than a known one, so "
             "0.5 is a guess. The last column sets each threshold on the known test samples: it "
             "compares the scores, and is not what the model does.");
  page.figures({unknown_roc_plot(*results.unknown)},
               "A score is better the further its curve lies up and to the left. Novelty reads the "
               "views that were taken, and the others only the default view.");
}

void add_novelty_rows(Table& table, const SampleSet& set, const std::map<Index, Novelty>& novelty,
                      const char* known) {
  for (const auto& [i, found] : novelty) {
    const Sample& sample = set.samples[i];
    table.rows.push_back({sample.name, set.classes[sample.label], known, Cell("", found.value),
                          found.unknown ? "yes" : "no"});
  }
}

Table novelty_of_each_sample(const Results& results) {
  Table table = {"", {"sample", "label", "known class", "novelty", "called unknown"}};
  add_novelty_rows(table, results.set, results.overall.novelty, "yes");
  add_novelty_rows(table, results.unknown->set, results.unknown->novelty, "no");
  return table;
}

nlohmann::ordered_json unknown_classes_json(const Results& results) {
  const UnknownResult& unknown = *results.unknown;
  nlohmann::ordered_json json = {
      {"samples", unknown.decisions.size()},
      {"groups", unknown.groups},
      {"answered", 1.0 * answered_count(unknown) / unknown.decisions.size()},
      {"caught", nullptr},
      {"caught_interval", nullptr}};
  const bool can_tell = !unknown.novelty.empty();
  if (can_tell) {
    const CalledUnknown called = called_unknown(unknown.set, unknown.novelty);
    json["caught"] = called.share;
    json["caught_interval"] = {called.interval.low, called.interval.high};
  }
  json["auroc"]["novelty"] = nullptr;
  for (const Separation& score : unknown.separations) {
    json["auroc"][score.name] = score.auroc;
    json["auroc_interval"][score.name] = {score.auroc_interval.low, score.auroc_interval.high};
    json["caught_at_rate"][score.name] = score.caught_at_rate;
  }
  for (const auto& [name, found] : class_by_class(unknown)) {
    json["classes"][name] = {{"samples", found.samples},
                             {"caught", nullptr},
                             {"commonest_label", results.set.classes[found.commonest_label()]}};
    if (can_tell) json["classes"][name]["caught"] = found.caught / found.samples;
  }
  return json;
}

}  // namespace

bool tests_only_unknown(const Results& results) {
  return results.unknown && results.overall.policies.empty();
}

void add_unknown(nlohmann::ordered_json& json, const Results& results) {
  if (!results.overall.novelty.empty()) {
    const CalledUnknown called = called_unknown(results.set, results.overall.novelty);
    json["novelty"] = {{"unknown_rate", results.unknown_rate},
                       {"called_unknown", called.share},
                       {"called_unknown_interval", {called.interval.low, called.interval.high}}};
  }
  if (results.unknown) json["unknown"] = unknown_classes_json(results);
}

void add_unknown(Page& page, const Results& results) {
  const Names sentences = unknown_sentences(results);
  if (sentences.empty()) return;
  page.section("Unknown objects");
  for (const std::string& sentence : sentences) page.paragraph(sentence + '.');
  if (!results.unknown) return;
  if (!tests_only_unknown(results)) add_separations(page, results);
  page.table("unknown-classes", unknown_class_table(results),
             "A class that is seldom called unknown passes for its commonest label.");
  if (!results.unknown->novelty.empty())
    page.save_table("novelty", novelty_of_each_sample(results));
}

Names unknown_sentences(const Results& results) {
  Names sentences;
  if (!results.overall.novelty.empty()) {
    sentences.push_back(concat(
        "Called unknown: ", called_in_words(called_unknown(results.set, results.overall.novelty)),
        results.unknown ? " of known classes" : "", ", where ", rate_in_words(results.unknown_rate),
        " may be. The accuracies count them by their label"));
  }
  if (!results.unknown) return sentences;
  const UnknownResult& unknown = *results.unknown;
  if (!unknown.novelty.empty()) {
    sentences.push_back("Caught: " + called_in_words(called_unknown(unknown.set, unknown.novelty)) +
                        " of classes that the model lacks");
  }
  sentences.push_back(concat(
      "Answered, and so wrongly: ", answered_count(unknown), " of the ", unknown.decisions.size(),
      " test samples of classes that the model lacks",
      results.overall.selective ? ". The promise, and its count of wrong answers, leave those out"
                                : ""));
  if (tests_only_unknown(results))
    sentences.emplace_back(
        "No test sample is of a known class, so there is no accuracy and no AUROC");
  return sentences;
}

std::vector<Table> unknown_tables(const Results& results) {
  constexpr Index kMostRows = 20;
  if (!results.unknown) return {};
  const Table classes = greatest_rows(unknown_class_table(results), 1, kMostRows);
  if (tests_only_unknown(results)) return {classes};
  return {separation_table(results), classes};
}

std::string unknown_threshold_text(const Model& model) {
  const NoveltyDetector& detector = *model.detector;
  if (std::isinf(detector.threshold)) return "No sample will be called unknown\n";
  return concat("A sample is unknown above a novelty of ", with_decimals(detector.threshold, 2),
                ". That rests on ", detector.groups, " held-out groups, and allows ",
                rate_in_words(model.settings.allowed_unknown_rate()), " of known samples\n");
}

nlohmann::ordered_json unknown_threshold_json(const Model& model) {
  return {{"unknown_rate", model.settings.allowed_unknown_rate()},
          {"threshold", model.detector->threshold},  // null if it is infinite
          {"groups", model.detector->groups}};
}

}  // namespace mvtta
