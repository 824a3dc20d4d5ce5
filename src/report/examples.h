// The part of a report that shows single samples whose answer the extra views changed.
#pragma once

#include "method/evaluation/slider.h"
#include "report/thumbnails.h"

namespace mvtta {

// A test sample that was fixed or broken.
struct Example {
  Index position;  // among the test samples' decisions
  Outcome outcome;
  Decision after;
};

struct Examples {
  std::vector<Example> all;
  std::vector<std::vector<Index>> shown;  // for each stop of the slider, positions in `all`
};

// At the chosen stop they are evenly spaced among all such samples, so as not to flatter. Other
// stops show those that still apply, and share a few more.
Examples choose_examples(const Results& results, const Slider& slider);

// A card for each example of that outcome. Those that the chosen stop does not show are hidden.
std::string cards_html(const Results& results, const Examples& examples, Index chosen,
                       Outcome outcome, const Thumbnails& thumbnails);

}  // namespace mvtta
