#include "dataset/row_order.h"

#include <algorithm>
#include <set>

namespace mvtta {

Places sample_by_sample(const SampleSet& set) {
  Places places;
  for (Index sample = 0; sample < std::ssize(set.samples); ++sample) {
    for (Index view = 0; view < set.view_count(); ++view) {
      if (set.samples[sample].has(view)) places.emplace_back(sample, view);
    }
  }
  return places;
}

Places row_by_row(const SampleSet& set) {
  Places places = sample_by_sample(set);
  std::ranges::sort(places, {}, [&](const Places::value_type& place) {
    return set.samples[place.first].images[place.second];
  });
  return places;
}

Places with_views_in_order(Places places) {
  constexpr auto kView = &Places::value_type::second;
  std::set<Index> named;
  Places first, rest;
  for (const auto& place : places)
    (named.insert(place.second).second ? first : rest).push_back(place);
  if (std::ranges::is_sorted(first, {}, kView)) return places;
  std::ranges::sort(first, {}, kView);
  append(first, rest);
  return first;
}

}  // namespace mvtta
