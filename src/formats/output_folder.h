// The folder that --out names: what may be replaced there, and what must stay. See docs/output.md.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "formats/file_list.h"
#include "formats/folder_move.h"

namespace mvtta {

// A set of files that enters a folder together. They are written aside, and only commit() moves
// them in, so a run that fails leaves the earlier result whole. commit() also removes what the
// earlier result had and this one lacks. Other files are left alone.
class OutputFolder {
 public:
  // Fails at once if the folder cannot be written. The kind is "run", "evaluation", "model" or
  // "inspect". With `force`, files that we did not write may be replaced.
  OutputFolder(const fs::path& folder, const std::string& kind, bool force = false);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  // Names a file that the command reads, or the folder that holds its model.json. It is never
  // replaced or removed, whatever path leads to it.
  void protect(const fs::path& input);

  // Refuses now, before the long work, what commit() would refuse for files of these names.
  // An evaluation must have protected its model first.
  void expect(const std::vector<fs::path>& names) const;

  // Whether the name is taken by something that no earlier output had, and that must stay.
  bool is_users_own(const fs::path& name) const;

  // Where to write the file or folder that will be FOLDER/name. The name may hold slashes.
  fs::path path(const fs::path& name) const { return staged_files(staging_) / subfolder_ / name; }

  void write(const fs::path& name, std::string_view bytes) const { write_file(path(name), bytes); }

  void commit();

 private:
  using FileId = std::pair<std::uint64_t, std::uint64_t>;  // the device and the inode

  bool is_input(const fs::path& name) const;
  std::vector<fs::path> earlier_lists() const;
  FileList earlier_files() const;
  void refuse_to_mix() const;
  FileList files_in_the_way(const std::vector<fs::path>& names, const FileList& earlier) const;

  std::string kind_;
  bool force_;
  fs::path folder_;
  fs::path subfolder_;  // where in `folder_` the new files go: nowhere deeper, or "model"
  fs::path staging_;
  bool folder_is_new_;
  std::optional<FileLock> in_use_;
  std::vector<FileId> inputs_;
};

// For an --out that is a single file: fails if it is the input file, whatever path leads to it.
void refuse_to_replace(const fs::path& out_file, const fs::path& input);

// Rewrites one file of an earlier output, such as model.json, so that it still counts as ours.
void update_output_file(const fs::path& file, std::string_view bytes);

// Makes a new file count as ours, in each earlier output that has the file `beside` it.
void add_output_file(const fs::path& file, const fs::path& beside);

}  // namespace mvtta
