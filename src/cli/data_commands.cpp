// The commands that check a data set, and fill or clear the cache of its features.
#include "cli/command.h"
#include "core/format.h"
#include "core/progress.h"
#include "core/threads.h"
#include "features/launcher.h"
#include "features/measurements.h"
#include "jobs/jobs.h"
#include "jobs/workspace.h"
#include "report/dataset_summary.h"
#include "report/draw/table.h"

namespace mvtta::cli {
namespace {

Names cache_actions;
bool clear_cache = false;
bool unlabelled = false;

// A manifest's first row gives its default view, so --default-view may have to move rows.
void save_manifest(const Dataset& dataset) {
  if (!manifest_keeps_rows(dataset)) {
    const std::string why =
        "--default-view moves rows of the manifest, so features in their old order would not fit "
        "it";
    if (!given.reading.features.empty()) throw UsageError(why + ": write it without that option");
    warn(why);
  }
  write_manifest(given.out, dataset);
}

// Reads the data as `predict --data` does, but decodes every image.
int check_unlabelled() {
  if (!given.out.empty() || !given.reading.features.empty())
    throw UsageError("--unlabelled only checks images, so it takes neither --out nor --features");
  given.reading.to_answer = true;
  // A pattern without {view} gives each image the default view, which no model names here.
  if (given.reading.default_view.empty()) given.reading.default_view = "default";
  const Dataset dataset = load_images(given, /*decode=*/true);
  return print(json ? unlabelled_json(dataset) : unlabelled_text(dataset));
}

int data() {
  set_thread_count(given.threads);
  if (unlabelled) return check_unlabelled();
  Dataset dataset;
  if (given.reading.features.empty()) {
    dataset = load_images(given, /*decode=*/true);
    identify_pictures(dataset.images);
  } else {
    dataset = load_features(given).first;
  }
  if (!given.out.empty()) save_manifest(dataset);
  return print(json ? dataset_json(dataset) : dataset_text(dataset));
}

int embed() {
  const auto [images, computed] = job::embed(given);
  const Rank rank = launcher_rank();
  if (json) {
    return print(concat(R"({"images": )", images, R"(, "computed": )", computed, R"(, "rank": )",
                        rank.number, R"(, "ranks": )", rank.count, "}\n"));
  }
  if (rank.count > 1) print(concat("Rank ", rank.number, " of ", rank.count, ": "));
  return print(concat(images, " images, ", computed, " computed\n"));
}

// One line for each title, since every head has an ODIN folder of its own.
Table size_table(const fs::path& root) {
  std::map<std::string, Index> sizes;
  for (const auto& entry : list_cache(root)) sizes[entry.second.title] += entry.second.bytes;
  Table table{"The cache in " + root.string(), {"holds", "MB"}};
  Index total = 0;
  for (const auto& [title, bytes] : sizes) {
    table.rows.push_back({title, decimal_cell(bytes / 1e6)});
    total += bytes;
  }
  table.rows.push_back({"total", decimal_cell(total / 1e6)});
  table.rows.push_back({"limit", decimal_cell(cache_limit() / 1e6)});
  return table;
}

int cache() {
  const fs::path root = open_cache(given);
  print(to_text(size_table(root)));
  if (!clear_cache && cache_actions.empty()) return 0;
  if (const Index left = trim_cache(root, 0); left > 0) {
    fail(with_decimals(left / 1e6, 2),
         " MB stay, which a running job may need or you may not remove");
  }
  return print("Cleared.\n");
}

}  // namespace

std::vector<Command> data_commands() {
  const Options data_options = {
      {"--out", &given.out, "Write it as a manifest, in a new file"},
      {"--unlabelled", &unlabelled, "Only check the images, read as for `predict --data`"}};
  const Options embed_options = {
      {"--out", &given.out, "Also write the features as .npy, in the manifest's order"},
      {"--model", &given.model, "Do ODIN's passes for this model from `train` instead"}};
  const Options cache_options = {
      {"ACTION", &cache_actions, "`clear` is the same as --clear", {"clear"}},
      {"--clear", &clear_cache, "Remove the features and ODIN's results, but no checkpoint"}};
  return {
      {"data", "Check a data set, and show its classes, views, groups and duplicates",
       "mvtta data photos --pattern '{label}_{sample}_{view}.jpg' --out photos/manifest.csv",
       with_shared(data_options, "<data> --features --threads --json"), data},
      {"embed", "Fill the feature cache, sharing the work under mpirun or srun",
       "mpirun -n 4 mvtta embed data/demo --backbone vgg16",
       with_shared(embed_options, "<images> --recipe --json"), embed},
      {"cache", "Show the feature cache's size and limit, or clear it", "mvtta cache --clear",
       with_shared(cache_options, "--cache --cache-limit"), cache},
  };
}

}  // namespace mvtta::cli
