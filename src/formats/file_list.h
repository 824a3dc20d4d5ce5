// The hidden lists by which we know our own files in an output folder. A line is a file's SHA-256,
// two spaces and its name, as sha256sum prints them.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "formats/files.h"

namespace mvtta {

// Pairs of a name and a fingerprint. A name may have several.
using FileList = std::set<std::pair<fs::path, std::string>>;

inline const std::string kNoFingerprint(64, '-');

// The SHA-256 of a plain file. Anything else, such as a link, has none.
std::string fingerprint(const fs::path& file);

// Whether the file is as the list says that we wrote it. We write nothing but plain files, so a
// link in the place of one is the user's.
inline bool is_ours(const FileList::value_type& file, const FileList& earlier) {
  return file.second != kNoFingerprint && earlier.contains(file);
}

// The Error for a file that is in the way and is not ours, and for so many `more` like it.
[[noreturn]] void refuse_foreign_file(const fs::path& file, Index more = 0);

// Whether anything has this path, be it only a link that leads nowhere.
bool is_taken(const fs::path& path);

// The names of everything under the folder but folders, in order. None, if there is no folder.
std::vector<fs::path> files_under(const fs::path& folder);

// Whether the name stays inside the folder: no "..", and no link on the way.
bool lies_inside(const fs::path& folder, const fs::path& name);

// Those entries of a list that name something which now lies inside the folder.
FileList read_file_list(const fs::path& list, const fs::path& folder);

std::string to_text(const FileList& files);

}  // namespace mvtta
