#include "formats/output_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/progress.h"
#include "formats/sha256.h"

namespace mvtta {
namespace {

const std::string kStagingPrefix = ".mvtta-staging-";

// Each kind of output keeps a hidden list of the files that it wrote: see file_list.h.
fs::path list_name(const std::string& kind) { return ".mvtta-" + kind; }

// Whether any file is left of an output of this kind.
bool holds(const fs::path& folder, const std::string& kind) {
  return !read_file_list(folder / list_name(kind), folder).empty();
}

// A model is known by its files, since a copy of it may lack the hidden list.
bool holds_model(const fs::path& folder) {
  const auto is_tensors = [](const fs::path& file) { return file.extension() == ".safetensors"; };
  return is_taken(folder / "model.json") &&
         std::any_of(fs::directory_iterator(folder), {}, is_tensors);
}

// Finds out beforehand what could stop a file from moving in or out.
void check_path_is_clear(const fs::path& folder, const fs::path& name) {
  const fs::path file = folder / name;
  if (fs::is_directory(fs::symlink_status(file))) {
    fail(file.string(), ": cannot write: it is a folder");
  }
  fs::path above = folder;
  for (const fs::path& step : name.parent_path()) {
    if (!is_taken(above / step)) break;
    if (!fs::is_directory(fs::symlink_status(above /= step))) {
      fail(above.string(),
           " is a link or a file, where a folder must go: move it away, or choose "
           "another --out");
    }
  }
  if (access(above.c_str(), W_OK) != 0) {
    fail(file.string(), ": cannot write: ", std::strerror(errno));
  }
}

// What killed runs had written aside. A live run holds its lock before it stages any file.
void remove_abandoned_work(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& work : fs::directory_iterator(folder, ignored)) {
    if (!work.filename().string().starts_with(kStagingPrefix)) continue;
    if (fs::exists(staged_files(work), ignored) && !FileLock::is_held(work / "lock")) {
      fs::remove_all(work, ignored);
    }
  }
}

// Those lists lie in the folder of the `listed` file, or in the one above it.
void add_to_lists_that_name(const fs::path& listed, const fs::path& file, const std::string& hash) {
  const fs::path real = fs::weakly_canonical(fs::absolute(listed));
  for (const fs::path& folder : {real.parent_path(), real.parent_path().parent_path()}) {
    for (const char* kind : {"run", "evaluation", "model"}) {
      const fs::path name = real.lexically_relative(folder);
      FileList list = read_file_list(folder / list_name(kind), folder);
      if (std::ranges::count(list, name, &FileList::value_type::first) == 0) continue;
      list.emplace(fs::weakly_canonical(fs::absolute(file)).lexically_relative(folder), hash);
      write_file(folder / list_name(kind), to_text(list));
    }
  }
}

[[noreturn]] void refuse_input(const fs::path& file) {
  fail(file.string(), " would be replaced, but this command reads it: choose another --out");
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& folder, const std::string& kind, bool force)
    : kind_(kind), force_(force), folder_(folder), folder_is_new_(!is_taken(folder)) {
  finish_interrupted_output(folder);
  // The results in DIR describe DIR/model, so a new model there is a change to all of DIR.
  const fs::path real = fs::weakly_canonical(fs::absolute(folder) / "any file").parent_path();
  const fs::path above = real.parent_path();
  if (kind == "model" && real.filename() == "model" &&
      (holds(above, "run") || holds(above, "evaluation"))) {
    folder_ = above;
    subfolder_ = "model";
  }
  if (kind != "evaluation") refuse_to_mix();  // an evaluation has yet to name its model
  make_folder(folder_);
  std::string pattern = folder_ / (kStagingPrefix + "XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr) {
    fail(folder_.string(), ": cannot write: ", std::strerror(errno));
  }
  staging_ = pattern;
  in_use_.emplace(staging_ / "lock");
  make_folder(path(""));
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  in_use_.reset();
  fs::remove_all(staging_, ignored);
  if (folder_is_new_) rmdir(folder_.c_str());  // only if it is empty
}

// A folder stands for the files in it. Results that we wrote beside a model are not part of it.
void OutputFolder::protect(const fs::path& input) {
  struct stat status = {};
  if (stat(input.c_str(), &status) != 0) return;
  inputs_.emplace_back(status.st_dev, status.st_ino);
  if (!S_ISDIR(status.st_mode)) return;
  std::set<fs::path> results;
  for (const char* kind : {"run", "evaluation"}) {
    for (const auto& file : read_file_list(input / list_name(kind), input)) {
      results.insert(file.first);
    }
  }
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(input, unreadable)) {
    const fs::path name = entry.path().filename();
    if (entry.is_regular_file(unreadable) && !results.contains(name)) protect(entry);
  }
}

// Files are told by device and inode, so a link or another spelling of the path hides nothing.
bool OutputFolder::is_input(const fs::path& name) const {
  struct stat status = {};
  return stat((folder_ / name).c_str(), &status) == 0 &&
         std::ranges::count(inputs_, FileId(status.st_dev, status.st_ino)) > 0;
}

// The lists of the outputs that this one takes the place of. A new model ends the results of the
// old one, and new results end the old results.
std::vector<fs::path> OutputFolder::earlier_lists() const {
  std::vector<fs::path> lists = {subfolder_ / list_name(kind_)};
  const fs::path evaluation = list_name("evaluation");
  if (kind_ == "evaluation") lists.push_back(list_name("run"));
  if (kind_ == "run" || kind_ == "model") lists.push_back(evaluation);
  if (kind_ == "run" || !subfolder_.empty()) lists.push_back("model" / evaluation);
  if (kind_ == "run") lists.push_back("model" / list_name("model"));
  std::erase_if(lists, [&](const fs::path& list) {
    return !lies_inside(folder_, list) || !is_taken(folder_ / list);
  });
  return lists;
}

// All that those lists name, with names that start from `folder_`.
FileList OutputFolder::earlier_files() const {
  FileList files;
  for (const fs::path& list : earlier_lists()) {
    const fs::path subfolder = list.parent_path();
    for (const auto& [name, hash] : read_file_list(folder_ / list, folder_ / subfolder)) {
      files.emplace(subfolder / name, hash);
    }
  }
  return files;
}

// Results must describe the model that lies beside them. Force does not change that.
void OutputFolder::refuse_to_mix() const {
  const auto refuse = [&](const char* what) {
    fail(folder_.string(), " holds ", what, ", and one folder must not mix two: choose another ",
         "--out, or remove what is there");
  };
  if (kind_ == "evaluation") {
    const bool of_a_run = holds(folder_, "run") || holds_model(folder_ / "model");
    if (of_a_run && !is_input("model/model.json")) refuse("another run");
    if (holds_model(folder_) && !is_input("model.json")) refuse("the model of another run");
  } else if (kind_ == "run") {
    if (holds_model(folder_)) refuse("the model of another run");
  } else if (kind_ == "model") {
    if (holds(folder_, "run") ||
        (holds(folder_, "evaluation") && !holds_model(folder_ / subfolder_))) {
      refuse("the results of another run");
    }
  }
}

// The files that new ones of these names would replace. Fails if any of them must stay.
FileList OutputFolder::files_in_the_way(const std::vector<fs::path>& names,
                                        const FileList& earlier) const {
  refuse_to_mix();
  FileList replaced;
  std::vector<fs::path> foreign;
  for (const fs::path& name : names) {
    check_path_is_clear(folder_, subfolder_ / name);
    const fs::path file = folder_ / subfolder_ / name;
    if (!is_taken(file)) continue;
    if (is_input(subfolder_ / name)) refuse_input(file);
    const auto entry = replaced.emplace(subfolder_ / name, fingerprint(file)).first;
    if (!is_ours(*entry, earlier)) foreign.push_back(file);
  }
  if (foreign.empty() || force_) return replaced;
  refuse_foreign_file(foreign.front(), std::ssize(foreign) - 1);
}

void OutputFolder::expect(const std::vector<fs::path>& names) const {
  files_in_the_way(names, earlier_files());
}

bool OutputFolder::is_users_own(const fs::path& name) const {
  const fs::path inside = subfolder_ / name;
  return is_taken(folder_ / inside) && (!force_ || is_input(inside)) &&
         std::ranges::count(earlier_files(), inside, &FileList::value_type::first) == 0;
}

// Sorts the earlier output's files into those that new ones replace, stale ones that go, and those
// that must stay. Every refusal comes before the first file moves.
void OutputFolder::commit() {
  const std::vector<fs::path> names = files_under(path(""));
  FileList list;
  for (const fs::path& name : names) list.emplace(name, fingerprint(path(name)));

  const FolderMove move(folder_);
  const FileList earlier = earlier_files();
  FileList replaced = files_in_the_way(names, earlier);
  FileList stale;
  for (const auto& [name, hash] : earlier) {
    if (is_taken(staged_files(staging_) / name)) continue;
    if (is_input(name)) {
      list.emplace(name.lexically_relative(subfolder_), hash);  // it stays, and stays ours
    } else if (is_ours({name, fingerprint(folder_ / name)}, earlier)) {
      check_path_is_clear(folder_, name);
      stale.emplace(name, hash);
    } else {
      warn(concat((folder_ / name).string(),
                  " stays, since it was edited, but it is no part of the new result"));
    }
  }
  for (const fs::path& name : earlier_lists()) {
    (name == subfolder_ / list_name(kind_) ? replaced : stale)
        .emplace(name, fingerprint(folder_ / name));
  }
  write(list_name(kind_), to_text(list));
  in_use_.reset();  // only whoever has the turn removes abandoned work
  move.carry_out(staging_, replaced, stale);
  remove_abandoned_work(folder_);
}

void refuse_to_replace(const fs::path& out_file, const fs::path& input) {
  std::error_code absent;
  if (fs::equivalent(out_file, input, absent)) refuse_input(out_file);
}

// The lists learn the new content first and keep the old, so a kill leaves the file ours.
void update_output_file(const fs::path& file, std::string_view bytes) {
  add_to_lists_that_name(file, file, sha256(bytes));
  write_file(file, bytes);
}

void add_output_file(const fs::path& file, const fs::path& beside) {
  add_to_lists_that_name(beside, file, fingerprint(file));
}

}  // namespace mvtta
