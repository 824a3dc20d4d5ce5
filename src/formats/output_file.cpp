#include "formats/output_file.h"

#include "formats/output_folder.h"
#include "formats/sha256.h"

namespace mvtta {

OutputFile::OutputFile(const fs::path& path, bool force)
    : path_(path), force_(force), exists_(is_taken(path)) {
  { const AtomicFile trial(path); }  // which leaves nothing behind
  file_ = fs::weakly_canonical(fs::absolute(path));
  // Each file has a list of its own, so that several jobs can write into one folder at once.
  list_ = file_.parent_path() / (".mvtta-file-" + sha256(file_.filename().string()).substr(0, 16));
}

void OutputFile::protect(const fs::path& input) const {
  if (exists_) refuse_to_replace(path_, input);
}

FileList OutputFile::check_what_is_there() const {
  std::error_code unknown;
  if (!is_taken(file_) || fs::file_size(file_, unknown) == 0) return {};
  const FileList::value_type present = {file_.filename(), fingerprint(file_)};
  if (is_ours(present, read_file_list(list_, file_.parent_path()))) return {present};
  if (!force_) refuse_foreign_file(path_);
  return {};
}

// The list learns the new content first and keeps the old, so a kill leaves the file ours.
void OutputFile::write(std::string_view bytes) const {
  FileList ours = check_what_is_there();
  ours.emplace(file_.filename(), sha256(bytes));
  AtomicFile file(file_);
  file.write(bytes);
  write_file(list_, to_text(ours));
  file.commit();
}

}  // namespace mvtta
