#include "formats/npy.h"

#include <algorithm>
#include <charconv>

#include "formats/byte_reader.h"

namespace mvtta {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::uint32_t kLargestHeader = 65535;

std::string_view without_leading(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

// What follows 'key': in the header.
std::string_view value_of(std::string_view header, const std::string& key) {
  const std::size_t start = header.find("'" + key + "':");
  if (start == std::string_view::npos) fail("its header has no ", key);
  return without_leading(header.substr(start + key.size() + 3), " ");
}

// '<f4' is little-endian and '>f4' big-endian. In '|u1' the byte order does not matter.
void parse_type(std::string_view text, NpyHeader& header) {
  if (text.starts_with('[')) fail("it holds records with named fields, and not plain numbers");
  const std::string_view name = ByteReader(text).skip(1).take_until('\'');
  header.big_endian = name.starts_with('>');
  header.type = find_element_type(&ElementType::numpy, without_leading(name, "<>|"));
  if (header.type == nullptr)
    fail("its type ", printable(name), " is not a number of up to 64 bits, such as float32");
}

// (4, 3, 224, 224), (4,) or (). Python 2 may write (4L,).
Shape parse_shape(std::string_view text) {
  Shape shape;
  while (!(text = without_leading(text, "(, L")).starts_with(')')) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc()) fail("its shape is damaged");
    text.remove_prefix(end - text.begin());
  }
  check_shape(shape);
  return shape;
}

Shape reversed(const Shape& shape) { return {shape.rbegin(), shape.rend()}; }

}  // namespace

// The file is the magic, two bytes of version, the header's length, the header and the values. A
// header reads {'descr': '<f4', 'fortran_order': False, 'shape': (4, 3), }.
NpyHeader parse_npy_header(std::string_view bytes) {
  if (bytes.starts_with("PK\3\4")) {
    fail("it is an archive, as numpy.savez and torch.save write, and not an npy file: save the ",
         "one array with numpy.save");
  }
  if (!bytes.starts_with(kMagic)) fail("it is not an npy file, as numpy.save writes");
  ByteReader file(bytes.substr(kMagic.size()));
  const int version = static_cast<unsigned char>(file.take(2)[0]);
  if (version < 1 || version > 3) fail("its npy version is ", version, ", and not 1, 2 or 3");
  const std::uint32_t length =
      version == 1 ? file.number<std::uint16_t>() : file.number<std::uint32_t>();
  if (length > kLargestHeader) {
    fail("its header of ", length, " bytes is past the limit of ", kLargestHeader);
  }
  const std::string_view text = file.take(length);
  NpyHeader header;
  parse_type(value_of(text, "descr"), header);
  header.shape = parse_shape(value_of(text, "shape"));
  header.column_major = value_of(text, "fortran_order").starts_with("True");
  header.size = bytes.size() - file.rest().size();
  file.skip(element_count(header.shape) * header.type->size);
  return header;
}

StoredTensor parse_npy(std::string_view bytes) {
  const auto [type, big_endian, shape, column_major, size] = parse_npy_header(bytes);
  if (big_endian) fail("its numbers are not little-endian");
  // The strides of Fortran's order are those of the reversed shape.
  return {type, shape,
          column_major ? reversed(row_major_strides(reversed(shape))) : row_major_strides(shape),
          bytes.substr(size, element_count(shape) * type->size)};
}

Tensor read_npy(const fs::path& path) {
  const MappedFile file = map_file(path);
  return naming_file(path, [&] { return load_tensor(parse_npy(file.bytes), file.owner); });
}

std::string npy_header(const Shape& shape) {
  std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  for (const Index size : shape) text += concat(size, ", ");
  text += "), }";
  // NumPy pads the header, so that the values start at a multiple of 64 bytes.
  while ((kMagic.size() + 4 + text.size() + 1) % 64 != 0) text += ' ';
  const std::uint16_t length = text.size() + 1;
  return concat(kMagic, '\1', '\0', bytes_of<std::uint16_t>({&length, 1}), text, '\n');
}

void write_npy(const fs::path& path, const Tensor& tensor) {
  AtomicFile file(path);
  file.write(npy_header(tensor.shape()));
  file.write(bytes_of(tensor.values()));
  file.commit();
}

}  // namespace mvtta
