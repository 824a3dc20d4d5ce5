#include "predict/open_samples.h"

namespace mvtta {

std::optional<OpenSample> OpenSamples::take(const std::string& id) {
  const auto place = places_.extract(id);
  if (!place) return std::nullopt;
  Entry entry = std::move(*place.mapped());
  entries_.erase(place.mapped());
  bytes_ -= entry.bytes;
  return std::move(entry.sample);
}

bool OpenSamples::put(const std::string& id, OpenSample sample) {
  constexpr Index kUpkeep = 256;  // of the entry and its place
  const Index bytes = kUpkeep + 2 * std::ssize(id) + sample.bytes();
  const std::size_t before = entries_.size();
  while (!entries_.empty() && (bytes_ + bytes > most_bytes_ || entries_.size() >= most_samples_))
    take(entries_.front().id);
  const bool dropped = entries_.size() < before;
  places_[id] = entries_.insert(entries_.end(), {id, std::move(sample), bytes});
  bytes_ += bytes;
  return dropped;
}

}  // namespace mvtta
