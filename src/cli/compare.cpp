// `mvtta compare`: two results sample by sample, or two dumps layer by layer.
#include <iomanip>
#include <nlohmann/json.hpp>

#include "checks/compare.h"
#include "cli/command.h"
#include "core/error.h"
#include "core/progress.h"
#include "jobs/jobs.h"
#include "report/comparison.h"
#include "report/draw/table.h"

namespace mvtta::cli {
namespace {

Cell error_cell(double error) {
  return {concat(std::scientific, std::setprecision(1), error), error};
}

std::string verdict(const Comparison& comparison) {
  const LayerDifference* first = comparison.first_divergence();
  if (first == nullptr)
    return concat("The dumps agree, to ", comparison.fast ? "fast" : "strict",
                  " precision, in all ", comparison.layers.size(), " arrays compared. The last is ",
                  comparison.layers.back().name, ".");
  const std::string size = concat(error_cell(first->error).text, " where ",
                                  error_cell(first->normal).text, " is normal");
  const char* hint =
      first->name != "input" ? "" : "\nCheck channel order, resizing, cropping, mean and std.";
  return concat("First divergence: ", first->name, ", with ",
                first->trouble.empty() ? size : first->trouble, ".", hint);
}

std::string as_text(const Comparison& comparison) {
  Table table = {"Relative L2 error, of the worst image", {"layer", "error", "normal", ""}};
  for (const LayerDifference& layer : comparison.layers) {
    table.rows.push_back({layer.name, error_cell(layer.error), error_cell(layer.normal),
                          layer.diverges() ? "diverges" : ""});
  }
  const std::size_t skipped = comparison.unmatched.size();
  const std::string note = skipped == 0 ? ""
                                        : concat("Arrays in one dump only: ", skipped, ", such as ",
                                                 comparison.unmatched[0], ".\n");
  return concat(to_text(table), '\n', note, verdict(comparison));
}

std::string as_json(const Comparison& comparison) {
  using Json = nlohmann::ordered_json;
  const LayerDifference* first = comparison.first_divergence();
  Json json = {{"first_divergence", first != nullptr ? Json(first->name) : Json()}};
  for (const LayerDifference& layer : comparison.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"error", layer.error},
                              {"normal", layer.normal},
                              {"length_error", layer.length_error},
                              {"diverges", layer.diverges()}});
  }
  json["unmatched"] = comparison.unmatched;
  return json.dump(1, ' ', false, Json::error_handler_t::replace);
}

std::string ours;
std::string theirs;
Names only;

// A folder that holds both results and a dump stands for the dump.
bool is_results(const fs::path& path) {
  if (fs::is_regular_file(path)) return path.extension() != ".npy";
  return !fs::exists(path / "input.npy") &&
         (fs::exists(path / "predictions.csv") || fs::exists(path / "results.json"));
}

int compare_two_results() {
  warn_of_no_effect(given.precision == "fast", "--precision", "on results");
  const ResultsComparison comparison = job::compare_results(ours, theirs);
  if (fs::equivalent(ours, theirs)) warn("this compares a result with itself");
  return print(json ? comparison_json(comparison) : comparison_text(comparison));
}

void refuse_model(const fs::path& path) {
  if (fs::exists(path / "model.json") && !is_results(path) && !fs::exists(path / "input.npy")) {
    fail(path.string(),
         ": this is a model. Give the folders of results that `run` or `evaluate` "
         "wrote, which hold predictions.csv");
  }
}

int compare() {
  refuse_model(ours);
  refuse_model(theirs);
  if (only.empty() && (is_results(ours) || is_results(theirs))) return compare_two_results();
  const Comparison comparison = compare_dumps(ours, theirs, given.precision == "fast", only);
  if (std::filesystem::equivalent(ours, theirs)) warn("this compares a dump with itself");
  print((json ? as_json(comparison) : as_text(comparison)) + '\n');
  return comparison.first_divergence() == nullptr ? 0 : 1;
}

}  // namespace

Command compare_command() {
  const Options own = {
      {"A", &ours, "A folder of results, or a dump that `inspect --out` or torch_dump.py wrote"},
      {"B", &theirs, "Another, for the same samples or images. A dump's errors are relative to it"},
      {"--precision",
       &given.precision,
       "Give fast for a 16-bit or TF32 dump that does not say so",
       {"strict", "fast"}},
      {"--only", &only, "Of dumps, compare just these arrays, such as input,logits"}};
  return {"compare", "Compare two results, or find the first layer at which two dumps diverge",
          "mvtta compare results other-results", with_shared(own, "--json"), compare};
}

}  // namespace mvtta::cli
