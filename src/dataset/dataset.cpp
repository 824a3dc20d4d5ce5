#include "dataset/dataset.h"

#include <algorithm>
#include <set>
#include <utility>

#include "dataset/layouts.h"
#include "dataset/name_table.h"
#include "dataset/row_order.h"
#include "dataset/views.h"
#include "formats/files.h"

namespace mvtta {
namespace {

// Where a manifest's path leads, seen from the manifest's `folder`. A backslash is Windows's
// separator, unless a file really has one in its name. `folder` is empty or ends in a slash, since
// joining text is far quicker than joining paths.
std::string resolve(const std::string& folder, std::string path) {
  std::error_code unknown;
  if (path.find('\\') != std::string::npos && !fs::exists(fs::path(folder) / path, unknown)) {
    std::ranges::replace(path, '\\', '/');
  }
  return path.starts_with('/') ? path : folder + path;
}

Dataset read_manifest(const fs::path& path, const DatasetSettings& settings) {
  const std::string file = path;
  const std::string text = read_file(path);
  const ColumnChoices choices(settings.columns, settings.to_answer);
  const bool needs_paths = settings.features.empty();
  Names roles = {"sample", "label", "view"};
  if (settings.to_answer) std::erase(roles, "label");
  if (needs_paths || choices.chosen("path")) roles.emplace_back("path");
  CsvReader csv = open_table(text, file, roles, choices);
  const Index column = csv.column(choices.title("path")).value_or(kNone);
  const std::string folder = path.parent_path() / "";
  std::vector<ImageFile> images;
  const auto read_path = [&](Problems& problems) {
    const bool has_path = column != kNone && !csv.text(column).empty();
    images.push_back({has_path ? resolve(folder, csv.text(column)) : "", csv.row()});
    if (has_path || !needs_paths || settings.to_answer)
      return;  // then it costs only its own answer
    problems.add(file, ", row ", csv.row(),
                 ": `path` is empty; a view that is missing needs no row");
  };
  Dataset dataset{read_rows(csv, file, choices, {column}, read_path), std::move(images),
                  "the manifest " + file};
  if (!settings.to_answer) choose_table_views(dataset, settings.default_view, file);
  return dataset;
}

// Photographs that were added to a folder after its manifest was written must not pass unnoticed.
Names unlisted_images(const fs::path& folder, const Dataset& dataset) {
  Names found;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, unreadable),
       end;
       !unreadable && entry != end; entry.increment(unreadable)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) entry.disable_recursion_pending();
    if (!name.starts_with('.') && has_image_extension(name)) found.push_back(entry->path());
  }
  // With no more files than rows, the manifest may just reach them by another path.
  if (found.size() <= dataset.images.size()) return {};
  const auto plain = [](const std::string& path) { return fs::absolute(path).lexically_normal(); };
  std::set<fs::path> listed;
  for (const ImageFile& image : dataset.images) listed.insert(plain(image.path));
  std::erase_if(found, [&](const std::string& path) { return listed.contains(plain(path)); });
  std::ranges::sort(found);
  return found;
}

void write_rows(const fs::path& path, const Dataset& dataset, const Places& places) {
  const fs::path base = fs::weakly_canonical(fs::absolute(path).parent_path());
  std::unordered_map<std::string, fs::path> folders;  // each as seen from the new file
  const auto seen_from_base = [&](const std::string& file) {
    if (file.empty()) return file;
    const fs::path image = fs::absolute(file);
    const auto [folder, fresh] = folders.try_emplace(image.parent_path());
    if (fresh) folder->second = fs::proximate(image.parent_path(), base);
    return (folder->second / image.filename()).lexically_normal().string();
  };
  std::string text = concat("sample,label,view,path", dataset.named_groups ? ",group" : "",
                            dataset.has_split() ? ",split\n" : "\n");
  for (const auto& [number, view] : places) {
    const Sample& sample = dataset.samples[number];
    std::vector<CsvCell> cells = {sample.name, dataset.classes[sample.label], dataset.views[view],
                                  seen_from_base(dataset.image(number, view)->path)};
    if (dataset.named_groups) cells.emplace_back(dataset.groups[sample.group]);
    if (dataset.has_split()) cells.emplace_back(to_string(sample.split));
    text += csv_row(cells);
  }
  // A manifest may hold columns and corrections that exist nowhere else.
  if (fs::exists(path) && map_file(path).bytes != text) {
    fail(path.string(), ": it exists already, with other content; remove it, or name another file");
  }
  write_file(path, text);
}

}  // namespace

// A file is a manifest. A folder is read by the manifest in it, unless it has none or the user
// gives a pattern.
Dataset read_dataset(const fs::path& path, const DatasetSettings& settings) {
  if (!fs::is_directory(path)) {
    if (fs::exists(path) && !settings.pattern.empty()) throw UsageError("--pattern needs a folder");
    return read_manifest(path, settings);
  }
  for (const char* name : {"manifest.csv", "Manifest.csv", "manifest.CSV", "MANIFEST.CSV"}) {
    if (!fs::exists(path / name) || !settings.pattern.empty()) continue;
    Dataset dataset = read_manifest(path / name, settings);
    if (!settings.features.empty()) return dataset;
    dataset.leave_out("images in the folder that its manifest does not list",
                      unlisted_images(path, dataset));
    return dataset;
  }
  return read_folder(path, settings);
}

void write_manifest(const fs::path& path, const Dataset& dataset) {
  write_rows(path, dataset, with_views_in_order(row_by_row(dataset)));
}

bool manifest_keeps_rows(const Dataset& dataset) {
  const Places rows = row_by_row(dataset);
  return with_views_in_order(rows) == rows;
}

std::vector<std::vector<Index>> duplicate_rows(const Dataset& dataset) {
  const auto content = [&](Index row) -> auto& { return dataset.images[row].picture; };
  std::vector<Index> rows = numbers_below(std::ssize(dataset.images));
  // Sorted by the hash of their pictures, copies lie next to each other.
  std::ranges::stable_sort(rows, {}, content);
  std::vector<std::vector<Index>> sets;
  for (auto first = rows.begin(), end = first; first != rows.end(); first = end) {
    end = std::find_if(first, rows.end(), [&](Index i) { return content(i) != content(*first); });
    if (end - first > 1) sets.emplace_back(first, end);
  }
  std::ranges::sort(sets);
  return sets;
}

}  // namespace mvtta
