// The job that fills the feature cache.
#include "core/progress.h"
#include "features/launcher.h"
#include "formats/npy.h"
#include "jobs/jobs.h"
#include "jobs/workspace.h"

namespace mvtta::job {
namespace {

// For just those images whose score `select` and `evaluate` will use.
Embedded run_odin_passes(const JobOptions& options, const Rank& rank) {
  warn_of_no_effect(options.settings.recipe != Settings().recipe, "--recipe",
                    "with --model, which has its own");
  const Model model = read_model(options.model);
  const Workspace workspace(options, &model);
  const Dataset& data = workspace.data;
  const std::vector<ImageFile> scored =
      items_at(data.images, images_to_score(data, recall_split(data, model.split)));
  const std::span<const ImageFile> images = rank.share(std::span(scored));
  Embedder embedder(*workspace.backend, tuned_weights(model, workspace.embedder().weights()),
                    workspace.embedder().settings());
  embedder.odin_logits(images, model.heads.front());
  return {std::ssize(images), embedder.computed()};
}

}  // namespace

Embedded embed(const JobOptions& options, const std::function<void(const FloatRows&)>& take) {
  const Rank rank = launcher_rank();
  const bool writes = !options.out.empty();
  if (options.no_cache && !writes && !take) throw UsageError("--no-cache needs --out");
  if (writes && !options.model.empty()) throw UsageError("give --out or --model, not both");
  if (writes && rank.count > 1) {
    throw UsageError("--out needs a single process: run it once the ranks have filled the cache");
  }
  if (!options.model.empty()) return run_odin_passes(options, rank);

  Workspace workspace(options, nullptr, /*for_a_split=*/false);
  std::optional<AtomicFile> file;  // opened now so as to fail, if at all, before the work
  if (writes) {
    workspace.for_each_input(options,
                             [&](const fs::path& input) { refuse_to_replace(options.out, input); });
    file.emplace(options.out);
    if (default_view_moves_rows(options, workspace.data)) {
      warn(
          "--default-view changes the order of the rows, so --features must go with the manifest "
          "that `mvtta data --out` writes under the same options, and not with the folder");
    }
  }
  const FloatRows rows =
      workspace.embedder().features(rank.share(std::span(workspace.data.images)));
  if (take) take(rows);
  if (file) {
    file->write(npy_header({std::ssize(rows), std::ssize(rows.front())}));
    for (const std::span<const float> row : rows) file->write(bytes_of(row));
    file->commit();
  }
  return {std::ssize(rows), workspace.embedder().computed()};
}

}  // namespace mvtta::job
