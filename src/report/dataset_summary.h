// What `mvtta data` prints: how a data set was read, so that the user can check it before a long
// run. The images must have been checked, since that is how duplicates are found.
#pragma once

#include "dataset/dataset.h"

namespace mvtta {

std::string dataset_text(const Dataset& dataset);
std::string dataset_json(const Dataset& dataset);

// The same for data that was read without labels: only how much was found.
std::string unlabelled_text(const Dataset& dataset);
std::string unlabelled_json(const Dataset& dataset);

}  // namespace mvtta
