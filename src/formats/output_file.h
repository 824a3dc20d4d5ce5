// A single file that --out names, under the rules of an output folder. See docs/output.md.
#pragma once

#include "formats/file_list.h"

namespace mvtta {

// It replaces only a file that is empty or is as we wrote it, which a hidden list beside it tells.
class OutputFile {
 public:
  // Fails at once if nothing can be written there. With `force`, a file that we did not write may
  // be replaced.
  OutputFile(const fs::path& path, bool force);

  // Names a file that the command reads. It is never replaced, whatever path leads to it.
  void protect(const fs::path& input) const;

  // Refuses now, before the long work, what write() would refuse.
  void expect() const { check_what_is_there(); }

  // All of it or nothing.
  void write(std::string_view bytes) const;

 private:
  // The entry of the file that is there now, if that is ours.
  FileList check_what_is_there() const;

  fs::path path_;  // as it was typed
  fs::path file_;  // where that leads
  fs::path list_;
  bool force_;
  bool exists_;
};

}  // namespace mvtta
