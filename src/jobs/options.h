// The options of a job, under the names that the command line gives them. A job reads only those
// that its command takes. Each is empty, or 0, unless the user gave it.
#pragma once

#include "dataset/dataset.h"
#include "recipes/settings.h"

namespace mvtta {

struct JobOptions {
  std::string data;  // a manifest or a folder; for `score`, a table of logits
  DatasetSettings reading;
  bool ignore_exif = false;
  Index white_level = 0;

  std::string model;  // the folder of a saved one
  Settings settings;
  Index folds = 0;
  Index seeds = 0;
  std::string classes;  // a file that names the class of each of the checkpoint's logits

  std::string backbone;
  std::string weights;
  std::string device = "auto";
  std::string precision = "strict";
  Index threads = 0;
  Index batch = 0;

  std::string cache;
  bool no_cache = false;
  double cache_limit = 0;  // in GB

  std::string out;  // where to write the results; without it a job only returns them
  bool force = false;
  bool no_images = false;
  bool no_logits = false;

  // From Python: a temporary folder, whose files stand for what is in memory. It ends in a slash.
  std::string scratch;

  bool is_scratch(const std::string& path) const {
    return !scratch.empty() && path.starts_with(scratch);
  }

  // A path as results name it, which is the same in every run.
  std::string shown(const std::string& path) const {
    return is_scratch(path) ? path.substr(scratch.size()) : path;
  }
};

}  // namespace mvtta
