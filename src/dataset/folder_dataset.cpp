// Reads a data set from the names of its folders and files: lists the images, chooses a Layout that
// explains their names, and gives each name's row to a CatalogBuilder.
#include <algorithm>
#include <map>

#include "dataset/dataset.h"
#include "dataset/layouts.h"
#include "dataset/row_order.h"
#include "dataset/views.h"
#include "formats/files.h"
#include "formats/text.h"

namespace mvtta {
namespace {

// Lists the images at any depth, but no hidden files and none of those that macOS or a NAS adds.
// `above` holds the folders on the way here, since following a link to one of them would never end.
void find_images(const fs::path& folder, const std::string& prefix, std::vector<fs::path> above,
                 Names& found) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  if (std::ranges::count(above, real) > 0) return;
  above.push_back(real);
  const fs::directory_iterator entries(folder, error);
  if (error) fail(folder.string(), ": cannot read: ", error.message());
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir") continue;
    if (entry.is_directory(error)) {
      find_images(entry.path(), prefix + name + "/", above, found);
    } else if (has_image_extension(name)) {
      found.push_back(prefix + name);
    }
  }
}

// Whether most names fit the layout. About 1000 of them, evenly spaced, are enough to tell.
bool fits_most(const Layout& layout, const Names& paths) {
  const Index step = std::ssize(paths) / 1000 + 1;
  Index lead = 0;
  for (Index i = 0; i < std::ssize(paths); i += step) lead += layout.parse(paths[i]) ? 1 : -1;
  return lead > 0;
}

// A folder's images, and how their names are to be read.
struct Listing {
  fs::path folder;
  Names paths;  // relative to the folder
  ColumnChoices choices;
  std::string pattern;               // the user's own, if any
  std::optional<Index> split_depth;  // of folders such as train/ and test/
};

// For samples that are only to be answered: each folder of images is one, at whatever depth. It has
// a label if it also fits the `tree`.
Layout folders_as_samples(const Layout& tree, const fs::path& top) {
  const std::string own_name = fs::canonical(top).filename();
  const auto parse = [=](const std::string& path) {
    const std::size_t slash = path.rfind('/');
    return RowNames{.sample = slash == path.npos ? own_name : path.substr(0, slash),
                    .label = tree.parse(path).value_or(RowNames()).label,
                    .view = std::string(without_extension(file_name(path)))};
  };
  return {"a folder for each sample", parse};
}

// The user's pattern, or else the layout of one of the paper's data sets, or else a tree of
// folders.
Layout choose_layout(const Listing& listing) {
  if (!listing.pattern.empty()) return pattern_layout(listing.pattern, listing.choices);
  std::optional<Layout> known = mini_cure_or_layout(listing.folder);
  for (const Layout& layout : paper_layouts()) {
    if (!known && fits_most(layout, listing.paths)) known = layout;
  }
  if (known) {
    listing.choices.require_among({}, "a set that is read by " + known->name);
    return *known;
  }
  const char* tree = "{label}/{sample}/{view}";
  if (listing.split_depth == 0) tree = "{split}/{label}/{sample}/{view}";
  if (listing.split_depth == 1) tree = "{label}/{split}/{sample}/{view}";
  const Layout labelled = pattern_layout(tree, listing.choices);
  return listing.choices.to_answer() ? folders_as_samples(labelled, listing.folder) : labelled;
}

// The names that the layout reads in a path, or nothing if it does not fit. Unless --column says
// otherwise, a split folder on the path gives the split, even where the layout has no field for it.
std::optional<RowNames> names_in(const Listing& listing, const Layout& layout,
                                 const std::string& path) {
  std::optional<RowNames> names = layout.parse(path);
  if (!names) return names;
  if (listing.choices.says_none("group")) names->group.clear();
  if (listing.choices.says_none("split")) names->split.clear();
  if (!listing.split_depth || listing.choices.chosen("split")) return names;
  const std::string_view folder = folder_at(path, *listing.split_depth);
  if (names->label == folder && !split_word_in(folder).empty()) {
    throw UsageError(
        concat("`", folder, "` looks like a split, but ", layout.name,
               " makes it a class; write {split} there, or add --column split= if it is one"));
  }
  // A pattern that describes the folders has said what they mean.
  const bool describes_folders = listing.pattern.find('/') != std::string::npos;
  if (names->split.empty() ? describes_folders : names->split != folder) return names;
  // A folder such as "Test_set" stands for its word. One with no such word holds strays.
  names->split = split_word_in(folder);
  if (names->split.empty()) return std::nullopt;
  if (!parse_split(names->split)) {
    throw UsageError(concat("the folder `", folder,
                            "` looks like a split; rename it train, val or test, or add --column "
                            "split= to have the data split at random"));
  }
  return names;
}

// Fails if too few names fit. A user's own pattern may be meant to pick out a few images, but a
// layout that we guessed is probably wrong if it leaves out most of them.
void refuse_poor_fit(const Listing& listing, const Layout& layout, Index fitting,
                     const Names& strays) {
  if (fitting > 0 && (!listing.pattern.empty() || fitting >= std::ssize(strays))) return;
  const std::string& example = strays.empty() ? listing.paths.front() : strays.front();
  const char* remedy = listing.split_depth
                           ? "Each sample needs an image for each view: give it a folder of its "
                             "own, describe the names with --pattern, as in "
                             "'{split}/{label}/{sample}_{view}', or list them in a manifest.csv"
                           : "Please describe them with --pattern, or in a manifest.csv";
  fail(listing.folder.string(), ": ", std::ssize(listing.paths) - fitting, " of ",
       listing.paths.size(), " names, such as ", example, ", do not fit ", layout.name, ". ",
       remedy);
}

// The folders in which no image fits. Such a folder may be a whole class whose images lie at the
// wrong depth, and it has no label by which a warning could name it.
Names folders_left_empty(const Listing& listing, const Names& strays) {
  std::map<std::string_view, Index> fitting;
  const Index depth = listing.split_depth == 0 ? 1 : 0;
  for (const std::string& path : listing.paths) ++fitting[folder_at(path, depth)];
  for (const std::string& path : strays) --fitting[folder_at(path, depth)];
  Names folders;
  for (const auto& [folder, count] : fitting) {
    if (count == 0 && !folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

// A stray is an image whose name does not fit the layout. An unused one fits, but is in no sample.
// Where a pattern names no view, an image is of the `default_view`.
Dataset read_names(const Listing& listing, const Layout& layout, const std::string& default_view) {
  std::vector<ImageFile> images;
  Names strays, unused;
  bool lacks_views = false;
  CatalogBuilder builder([&](Index i) { return images[i].path; }, !listing.choices.to_answer());
  for (const std::string& path : listing.paths) {
    std::optional<RowNames> names;
    try {
      names = names_in(listing, layout, path);
    } catch (const AmbiguousName& error) {
      builder.problems.add((listing.folder / path).string(), ": ", error.what());
    }
    if (!names || names->sample.empty()) {
      (names ? unused : strays).push_back(path);
      continue;
    }
    lacks_views = names->view.empty();
    if (lacks_views) names->view = default_view;
    images.push_back({listing.folder / path});
    builder.add(*names);
  }
  if (std::ssize(images) < layout.listed) {
    fail(listing.folder.string(), ": ", layout.name, " list ", layout.listed, " images, but only ",
         images.size(), " are in the folders train and test");
  }
  Dataset dataset{builder.finish(), std::move(images), layout.name};
  refuse_poor_fit(listing, layout, std::ssize(dataset.images), strays);
  dataset.leave_out("folders, perhaps classes, in which no image fits " + layout.name,
                    folders_left_empty(listing, strays));
  dataset.leave_out("images that do not fit " + layout.name, std::move(strays));
  dataset.leave_out("images that belong to no sample", std::move(unused));
  if (lacks_views)
    dataset.add_note(
        concat(layout.name, " has no {view}, so each image is taken as `", default_view, '`'));
  return dataset;
}

// A lone folder train/ divides nothing, so the data is split as if it were not there.
void forget_one_sided_split(Dataset& dataset) {
  const GivenSplit first = dataset.samples.front().split;
  const auto differs = [&](const Sample& sample) { return sample.split != first; };
  if (std::ranges::any_of(dataset.samples, differs)) return;
  for (Sample& sample : dataset.samples) sample.split = GivenSplit::kNone;
}

// Lists the images as a manifest would, and drops those of the samples that were left out.
void renumber_rows(Dataset& dataset) {
  std::vector<ImageFile> images;
  images.reserve(dataset.images.size());
  for (const auto& [sample, view] : with_views_in_order(sample_by_sample(dataset))) {
    Index& row = dataset.samples[sample].images[view];
    images.push_back(std::move(dataset.images[row]));
    row = std::ssize(images) - 1;
  }
  dataset.images = std::move(images);
}

}  // namespace

Dataset read_folder(const fs::path& folder, const DatasetSettings& settings) {
  // Features fit a folder only if it is read as `embed` reads it.
  const bool to_answer = settings.to_answer && settings.features.empty();
  Listing listing{folder, {}, ColumnChoices(settings.columns, to_answer), settings.pattern};
  if (listing.choices.chosen("path")) throw UsageError("--column path needs a manifest");
  find_images(folder, "", {}, listing.paths);
  if (listing.paths.empty()) fail(folder.string(), ": it has no manifest.csv, and no image files");
  std::ranges::sort(listing.paths);
  listing.split_depth = split_depth(listing.paths);

  const Layout layout = choose_layout(listing);
  Dataset dataset = read_names(listing, layout, settings.default_view);
  if (to_answer) return dataset;
  if (layout.spare) layout.spare->refuse_look_alikes(dataset, listing.choices, layout.name);
  choose_folder_views(dataset, layout.views, settings.default_view, folder);
  const bool asked_for_split = lower_case(settings.pattern).find("{split}") != std::string::npos ||
                               listing.choices.chosen("split");
  if (!asked_for_split) forget_one_sided_split(dataset);
  renumber_rows(dataset);
  return dataset;
}

}  // namespace mvtta
