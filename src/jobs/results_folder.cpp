#include "jobs/results_folder.h"

#include "core/progress.h"
#include "report/report.h"
#include "report/results_json.h"
#include "report/summary.h"

namespace mvtta {

std::unique_ptr<OutputFolder> open_output(const JobOptions& options, const std::string& kind) {
  if (!options.out.empty()) return std::make_unique<OutputFolder>(options.out, kind, options.force);
  warn_of_no_effect(options.force, "--force", "without --out");
  warn_of_no_effect(options.no_images, "--no-images", "without --out");
  return nullptr;
}

void guard_output(OutputFolder& out, const JobOptions& options, const Workspace& workspace,
                  const std::vector<fs::path>& names) {
  workspace.for_each_input(options, [&](const fs::path& file) { out.protect(file); });
  if (!options.model.empty()) out.protect(model_folder(options.model));
  out.expect(names);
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
  out.write("predictions.csv", predictions_csv(results));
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
