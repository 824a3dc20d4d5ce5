// The samples that a stream has been given under ids, within a bounded memory.
#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>

#include "predict/predictor.h"

namespace mvtta {

class OpenSamples {
 public:
  explicit OpenSamples(Index most_bytes, std::size_t most_samples = SIZE_MAX)
      : most_bytes_(most_bytes), most_samples_(most_samples) {}

  // Takes the sample out, if it is here.
  std::optional<OpenSample> take(const std::string& id);

  // The id must not be here. If that passes a limit, the samples that were put in longest ago are
  // dropped, but never this one. Returns whether any were.
  bool put(const std::string& id, OpenSample sample);

 private:
  struct Entry {
    std::string id;
    OpenSample sample;
    Index bytes;
  };

  Index most_bytes_;
  std::size_t most_samples_;
  Index bytes_ = 0;
  std::list<Entry> entries_;  // the oldest first
  std::unordered_map<std::string, std::list<Entry>::iterator> places_;
};

}  // namespace mvtta
