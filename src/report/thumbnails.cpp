#include "report/thumbnails.h"

#include <map>

#include "report/draw/html.h"
#include "report/draw/markup.h"

namespace mvtta {

std::string thumbnail(const ImageFile& image, Index white_level) {
  return encode_jpeg(load_image(image.path, {.size = 112, .white_level = white_level}));
}

Thumbnails remembered(const Thumbnails& thumbnails) {
  if (!thumbnails) return nullptr;
  std::map<std::pair<Index, Index>, std::string> made;
  return [thumbnails, made](Index sample, Index view) mutable {
    std::string& jpeg = made[{sample, view}];
    if (jpeg.empty()) jpeg = thumbnails(sample, view);
    return jpeg;
  };
}

std::string thumbnail_html(const Thumbnails& thumbnails, Index sample, Index view) {
  if (!thumbnails) return "";
  return start_tag("img", {{"alt", "The sample in this view"},
                           {"src", "data:image/jpeg;base64," + base64(thumbnails(sample, view))}});
}

}  // namespace mvtta
