// Small copies of the user's images, which lie inside the report's page.
#pragma once

#include <functional>

#include "images/image_file.h"

namespace mvtta {

// A small JPEG file of one view of a sample. Empty as a function where there are no images.
using Thumbnails = std::function<std::string(Index sample, Index view)>;

// A small JPEG file of the image, upright as a viewer shows it.
std::string thumbnail(const ImageFile& image, Index white_level);

// The same thumbnails, of which none is made twice.
Thumbnails remembered(const Thumbnails& thumbnails);

// An <img> element, or nothing where there are no images.
std::string thumbnail_html(const Thumbnails& thumbnails, Index sample, Index view);

}  // namespace mvtta
