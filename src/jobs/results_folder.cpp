#include "jobs/results_folder.h"

#include "core/progress.h"
#include "dataset/logit_table.h"
#include "recipes/every_output.h"
#include "report/report.h"
#include "report/results_json.h"
#include "report/summary.h"
#include "report/unknown.h"

namespace mvtta {
namespace {

// One for each fold, or for the one split.
std::vector<fs::path> logit_files(const JobOptions& options) {
  if (options.no_logits) return {};
  if (options.folds == 0) return {"logits.csv"};
  std::vector<fs::path> names;
  for (Index fold = 1; fold <= options.folds; ++fold)
    names.emplace_back(concat("logits-fold-", fold, ".csv"));
  return names;
}

}  // namespace

std::unique_ptr<OutputFolder> open_output(const JobOptions& options, const std::string& kind) {
  if (!options.out.empty()) return std::make_unique<OutputFolder>(options.out, kind, options.force);
  warn_of_no_effect(options.force, "--force", "without --out");
  warn_of_no_effect(options.no_images, "--no-images", "without --out");
  warn_of_no_effect(options.no_logits, "--no-logits", "without --out");
  return nullptr;
}

void guard_output(OutputFolder& out, const JobOptions& options, const Workspace& workspace,
                  const std::vector<fs::path>& names) {
  workspace.for_each_input(options, [&](const fs::path& file) { out.protect(file); });
  if (!options.model.empty()) out.protect(model_folder(options.model));
  out.expect(names);
}

void guard_results(OutputFolder& out, const JobOptions& options, const Workspace& workspace,
                   std::vector<fs::path> names) {
  names.insert(names.begin(), {"results.json", "predictions.csv", "report.html"});
  // The user may keep another model's logits under that name, which is no reason to stop.
  for (const fs::path& name : logit_files(options)) {
    if (!out.is_users_own(name)) {
      names.push_back(name);
    } else {
      warn(concat((options.out / name).string(),
                  " is yours and stays, so these logits are not written. To get them, move it or "
                  "choose another --out"));
    }
  }
  guard_output(out, options, workspace, names);
}

void write_logits(const OutputFolder& out, const JobOptions& options, Experiment& experiment,
                  Index fold) {
  if (options.no_logits || out.is_users_own(logit_files(options)[fold])) return;
  // No view can be chosen without both kinds of sample, so either alone is of no use.
  Split split = experiment.split;
  if (split.train.empty() || split.validation.empty()) split = {.test = experiment.split.test};
  const bool odin_is_listed = position_of("odin", options.settings.metrics) >= 0;
  write_logit_table(out.path(logit_files(options)[fold]),
                    every_output(experiment, split, odin_is_listed), split);
}

void commit_results(OutputFolder& out, const JobOptions& options, const Results& results,
                    const Workspace* workspace) {
  Index copies = 0;
  const Thumbnails thumbnails = [&](Index sample, Index view) {
    ++copies;
    return thumbnail(*workspace->data.image(sample, view),
                     workspace->embedder().settings().white_level);
  };
  out.write("results.json", results_json(results));
  if (!tests_only_unknown(results)) out.write("predictions.csv", predictions_csv(results));
  const bool read_images = workspace != nullptr && workspace->source->backbone() != nullptr;
  write_report(out, results, read_images && !options.no_images ? thumbnails : nullptr);
  out.commit();
  inform("The results are in " + options.out);
  if (copies > 0) {
    inform(concat((fs::path(options.out) / "report.html").string(), " holds small copies of ",
                  copies, " of your images; --no-images leaves them out"));
  }
}

}  // namespace mvtta
