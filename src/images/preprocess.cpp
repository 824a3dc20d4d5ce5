// Pillow's antialiased bilinear resize, computed for the crop alone. A turned photograph is
// resized as it is stored, with the filters turned instead, which gives the same bytes.
#include "images/preprocess.h"

#include <algorithm>
#include <cmath>

#include "formats/files.h"

namespace mvtta {
namespace {

// Like Pillow, this sums in fixed point. Adding kHalf before the shift rounds to the nearest byte.
constexpr int kBits = 22;  // weights are integers that sum to about 2^22
constexpr int kHalf = 1 << (kBits - 1);

Index rounded(double value) { return static_cast<Index>(std::floor(value + 0.5)); }

std::uint8_t to_byte(int sum) { return std::min(sum >> kBits, 255); }

// One pixel of the result along one axis: a weighted sum of the source's pixels from `first` on.
struct Filter {
  Index first = 0;
  std::vector<int> weights;

  Index end() const { return first + std::ssize(weights); }
};

using Filters = std::vector<Filter>;

// The weight of source pixel j is max(0, 1 - |j + 0.5 - centre| / radius), scaled so that all sum
// to 1. When shrinking, the radius grows with the scale. Then every source pixel counts, and fine
// patterns do not alias.
Filter triangle(Index pixel, Index source_size, Index resized_size) {
  const double scale = static_cast<double>(source_size) / resized_size;
  const double radius = std::max(scale, 1.0);
  const double centre = (pixel + 0.5) * scale;
  Filter filter{std::max<Index>(rounded(centre - radius), 0)};
  filter.weights.resize(std::min(rounded(centre + radius), source_size) - filter.first);
  const auto height = [&](Index j) {
    return std::max(1 - std::abs((j - centre + 0.5) * (1 / radius)), 0.0);
  };
  double total = 0;
  for (Index j = filter.first; j < filter.end(); ++j) total += height(j);
  for (Index j = filter.first; j < filter.end(); ++j) {
    filter.weights[j - filter.first] = rounded(height(j) / total * (1 << kBits));
  }
  return filter;
}

// The filters along one side of the picture. It is resized so that the short side becomes `size`,
// and only the middle `size` pixels are kept.
Filters crop_filters(Index side, Index short_side, Index size, bool mirrored) {
  const Index resized = size * side / short_side;
  const Index offset = std::lrint((resized - size) / 2.0);  // half to even, as Python rounds
  Filters filters;
  for (Index i = 0; i < size; ++i) {
    Filter& filter = filters.emplace_back(triangle(offset + i, side, resized));
    if (!mirrored) continue;
    filter.first = side - filter.end();
    std::ranges::reverse(filter.weights);
  }
  return filters;
}

// Moves the filters to start at 0. Returns the start and the length of what they covered.
std::pair<Index, Index> take_extent(Filters& filters) {
  const Index first = std::min(filters.front().first, filters.back().first);
  const Index end = std::max(filters.front().end(), filters.back().end());
  for (Filter& filter : filters) filter.first -= first;
  return {first, end - first};
}

// A rectangle of pixels whose rows are `stride` bytes apart.
struct Window {
  const std::uint8_t* pixels;
  Index width, height, stride;
};

// Filters each row: [height, width, channels] becomes [height, filters, channels].
template <int kChannels>
std::vector<std::uint8_t> resize_across(const Window& source, const Filters& filters) {
  std::vector<std::uint8_t> result(source.height * filters.size() * kChannels);
  std::uint8_t* out = result.data();
  for (Index y = 0; y < source.height; ++y) {
    for (const Filter& filter : filters) {
      const std::uint8_t* in = source.pixels + y * source.stride + filter.first * kChannels;
      int sums[kChannels] = {};
      for (const int weight : filter.weights) {
        for (int c = 0; c < kChannels; ++c) sums[c] += weight * in[c];
        in += kChannels;
      }
      for (const int sum : sums) *out++ = to_byte(kHalf + sum);
    }
  }
  return result;
}

// Filters each column: [height, width, channels] becomes [filters, width, channels].
std::vector<std::uint8_t> resize_down(const Window& source, Index channels,
                                      const Filters& filters) {
  const Index length = source.width * channels;
  std::vector<std::uint8_t> result(filters.size() * length);
  std::vector<int> sums(length);
  auto out = result.begin();
  for (const Filter& filter : filters) {
    std::ranges::fill(sums, kHalf);
    const std::uint8_t* row = source.pixels + filter.first * source.stride;
    for (Index j = 0; j < std::ssize(filter.weights); ++j) {
      const int weight = filter.weights[j];
      for (Index i = 0; i < length; ++i) sums[i] += weight * row[j * source.stride + i];
    }
    out = std::ranges::transform(sums, out, to_byte).out;
  }
  return result;
}

// Each pass rounds to bytes, so their order matters.
std::vector<std::uint8_t> resize(const DecodedImage& image, Filters across, Filters down,
                                 bool across_first) {
  const Index channels = image.channels;
  const Index size = std::ssize(across);
  const auto [left, width] = take_extent(across);
  const auto [top, height] = take_extent(down);
  const Index stride = image.width * channels;
  const Window used{image.pixels.get() + top * stride + left * channels, width, height, stride};
  const auto pass_across = channels == 1 ? resize_across<1> : resize_across<3>;
  if (across_first) {
    const std::vector<std::uint8_t> narrow = pass_across(used, across);
    return resize_down({narrow.data(), size, height, size * channels}, channels, down);
  }
  const std::vector<std::uint8_t> low = resize_down(used, channels, down);
  return pass_across({low.data(), width, size, width * channels}, across);
}

// How to show a stored picture upright: mirror its axes, then swap them.
struct Turn {
  bool mirror_x, mirror_y, swap;
};

// For the EXIF orientations 1 to 8.
constexpr Turn kExifTurns[] = {{false, false, false}, {true, false, false}, {true, true, false},
                               {false, true, false},  {false, false, true}, {false, true, true},
                               {true, true, true},    {true, false, true}};

// Pillow 13 starts along the upright picture's rows, unless the height shrinks by more than twice
// as many pixels as the width.
bool starts_across(const DecodedImage& image, const Turn& turn, Index size) {
  const Index width = turn.swap ? image.height : image.width;
  const Index height = turn.swap ? image.width : image.height;
  const bool tall = width > size && height - size * height / width > 2 * (width - size);
  return tall == turn.swap;
}

// Whether the picture is what the network takes already, as a camera's frame may be.
bool is_ready(const DecodedImage& image, const Preprocessing& how) {
  return image.width == how.size && image.height == how.size && image.channels == 3 &&
         image.orientation == 1 && !how.bgr;
}

}  // namespace

void preprocess(const DecodedImage& image, const Preprocessing& how,
                std::span<std::uint8_t> pixels) {
  const Turn turn = kExifTurns[how.upright ? image.orientation - 1 : 0];
  const Index size = how.size;
  if (is_ready(image, how)) {
    std::copy_n(image.pixels.get(), image.value_count(), pixels.begin());
    return;
  }
  const Index short_side = std::min(image.width, image.height);
  const std::vector<std::uint8_t> crop =
      resize(image, crop_filters(image.width, short_side, size, turn.mirror_x),
             crop_filters(image.height, short_side, size, turn.mirror_y),
             starts_across(image, turn, size));

  // Where in a pixel of the crop each colour lies.
  const Index green = image.channels / 3;  // grey is all three
  const Index red = how.bgr ? 2 * green : 0;
  const Index blue = 2 * green - red;
  std::uint8_t* out = pixels.data();
  for (Index y = 0; y < size; ++y) {
    for (Index x = 0; x < size; ++x) {
      const std::uint8_t* in = &crop[(turn.swap ? x * size + y : y * size + x) * image.channels];
      for (const Index channel : {red, green, blue}) *out++ = in[channel];
    }
  }
}

Image load_image(const std::filesystem::path& path, const Preprocessing& how) {
  // A pipe that the shell has handed over ends. A named one, or a device, might never.
  const bool handed_over = path == "/dev/stdin" || path.parent_path() == "/dev/fd" ||
                           path.parent_path() == "/proc/self/fd";
  std::error_code unknown;
  if (!handed_over && fs::is_other(path, unknown)) {
    fail(path.string(), ": cannot read: it is not a plain file");
  }
  const std::string bytes = read_file(path);
  Image image{how.size, how.size, std::vector<std::uint8_t>(how.size * how.size * 3)};
  naming_file(path, [&] { preprocess(bytes, how, image.pixels); });
  return image;
}

}  // namespace mvtta
