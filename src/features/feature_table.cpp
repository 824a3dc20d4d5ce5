#include "features/feature_table.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "core/threads.h"
#include "formats/npy.h"
#include "formats/sha256.h"

namespace mvtta {
namespace {

constexpr Index kMostFeatures = Index{1} << 20;

void require_floats(const NpyHeader& header) {
  if (header.type->numpy.starts_with('f')) return;
  fail("it holds whole numbers (", header.type->numpy,
       "), but features are float16, float32 or float64; astype(\"float32\") converts them");
}

// The columns of an array [rows, columns]. An axis of size 1 changes nothing, so a pooling layer's
// [rows, columns, 1, 1] will do too, and so will a lone vector for one row.
Index count_columns(Shape shape, Index rows) {
  if (shape.size() == 1 && rows == 1) shape.insert(shape.begin(), 1);
  const auto is_long = [](Index size) { return size != 1; };
  if (shape.size() < 2 || std::count_if(shape.begin() + 1, shape.end(), is_long) > 1) {
    fail("its shape is ", to_string(shape), ", but features are [rows, columns]: here ", rows,
         " row(s), one for each image");
  }
  const Index columns = element_count({shape.begin() + 1, shape.end()});
  if (shape[0] != rows) {
    fail("it has ", shape[0], " rows of features, but needs ", rows, ": one for each image",
         columns == rows ? ". It may be transposed" : ", in the order of the manifest's rows");
  }
  if (columns < 1 || columns > kMostFeatures)
    fail("its rows have ", columns, " columns, but must have from 1 to ", kMostFeatures);
  return columns;
}

template <class T>
void reverse_bytes(T& value) {
  std::ranges::reverse(std::as_writable_bytes(std::span(&value, 1)));
}

// The file holds line after line: rows or, in Fortran's order, columns. It is read a few lines at a
// time, so that it is never in memory beside the table.
template <class Stored, class Kept>
std::vector<Kept> read_values(const fs::path& path, const NpyHeader& header, Index rows,
                              Index width) {
  constexpr Index kLinesAtOnce = 16;
  const Index lines = header.column_major ? width : rows;
  const Index length = header.column_major ? rows : width;
  std::ifstream file(path, std::ios::binary);
  file.seekg(header.size);
  std::vector<Kept> table(rows * width);
  std::vector<Stored> block;
  for (Index first = 0; first < lines; first += kLinesAtOnce) {
    const Index count = std::min(kLinesAtOnce, lines - first);
    block.resize(count * length);
    if (!file.read(reinterpret_cast<char*>(block.data()), block.size() * sizeof(Stored)))
      fail("it cannot be read to its end");
    if (header.big_endian) std::ranges::for_each(block, reverse_bytes<Stored>);
    if (!header.column_major) {
      std::ranges::copy(block, table.begin() + first * width);
      continue;
    }
    for (Index row = 0; row < rows; ++row) {
      for (Index i = 0; i < count; ++i) table[row * width + first + i] = block[i * rows + row];
    }
  }
  return table;
}

// The first value that is not finite, or the end.
auto first_fault(const std::vector<float>& values) {
  return std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
}

// "a NaN in column 5"
std::string describe_fault(const std::vector<float>& values) {
  const auto fault = first_fault(values);
  return concat(std::isnan(*fault) ? "a NaN" : "an infinity, or a number too large for float32,",
                " in column ", fault - values.begin());
}

}  // namespace

FeatureFile::FeatureFile(const fs::path& path, Index rows, Index width)
    : path_(path), file_(map_file(path)), rows_(rows) {
  naming_file(path, [&] {
    header_ = parse_npy_header(file_.bytes);
    require_floats(header_);
    width_ = count_columns(header_.shape, rows);
    if (width > 0 && width_ != width)
      fail("its rows have ", width_, " columns, but the model was trained on ", width, " features");
  });
}

std::vector<float> FeatureFile::row(Index row) const {
  const Index size = header_.type->size;
  std::vector<float> values(width_);
  for (Index column = 0; column < width_; ++column) {
    const Index place = header_.column_major ? column * rows_ + row : row * width_ + column;
    const char* bytes = &file_.bytes[header_.size + place * size];
    char swapped[sizeof(double)];
    if (header_.big_endian) std::reverse_copy(bytes, bytes + size, swapped);
    values[column] = header_.type->read(header_.big_endian ? swapped : bytes);
  }
  if (first_fault(values) == values.end()) return values;
  fail(path_.string(), ": ", rows_ == 1 ? "it" : concat("row ", row), " has ",
       describe_fault(values));
}

void FeatureFile::release_pages() const {
  madvise(const_cast<char*>(file_.bytes.data()), file_.bytes.size(), MADV_DONTNEED);
}

FeatureTable::FeatureTable(const fs::path& path, Index rows, Index width) : path_(path) {
  const FeatureFile file(path, rows, width);
  const NpyHeader& header = file.header();
  width_ = file.width();
  naming_file(path, [&] {
    if (header.type->size == 2)
      halves_ = read_values<std::uint16_t, std::uint16_t>(path, header, rows, width_);
    if (header.type->size == 4) floats_ = read_values<float, float>(path, header, rows, width_);
    if (header.type->size == 8) floats_ = read_values<double, float>(path, header, rows, width_);
  });
}

FeatureRow FeatureTable::operator[](Index row) const {
  return halves_.empty() ? FeatureRow(std::span(floats_).subspan(row * width_, width_))
                         : FeatureRow(std::span(halves_).subspan(row * width_, width_));
}

void FeatureTable::check_and_identify(std::span<ImageFile> images) const {
  std::vector<char> faulty(images.size());
  parallel_for(std::ssize(images), [&](Index row) {
    std::vector<float> values = (*this)[row].values();
    faulty[row] = first_fault(values) != values.end();
    for (float& value : values) value += 0.0F;  // -0 becomes 0, which it equals
    images[row].picture = Sha256().add(bytes_of<float>(values)).digest();
  });
  const Index count = std::ranges::count(faulty, 1);
  if (count == 0) return;
  const Index row = std::ranges::find(faulty, 1) - faulty.begin();
  fail(path_.string(), ": row ", row, " has ", describe_fault((*this)[row].values()),
       ", counting from 0, for the image ", images[row].name(),
       ". Rows that are not finite: ", count,
       ". A view that is missing needs no row, here or in the manifest");
}

FeatureRows GivenFeatures::features_of(const std::vector<ImageFile>&,
                                       const std::vector<Index>& chosen) {
  FeatureRows rows;
  rows.reserve(chosen.size());
  for (const Index image : chosen) rows.push_back(table_[image]);
  return rows;
}

}  // namespace mvtta
