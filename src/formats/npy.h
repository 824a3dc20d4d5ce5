// NumPy's .npy format: a header that is a Python dictionary, then the array's bytes.
#pragma once

#include "formats/files.h"
#include "formats/stored_tensor.h"

namespace mvtta {

// As float32, from any little-endian number type, in C or Fortran order.
Tensor read_npy(const fs::path& path);

// Atomically.
void write_npy(const fs::path& path, const Tensor& tensor);

// What comes before the float32 values. For an array that is written row by row to an AtomicFile.
std::string npy_header(const Shape& shape);

// What a file says of its array.
struct NpyHeader {
  const ElementType* type = nullptr;
  bool big_endian = false;
  Shape shape;
  bool column_major = false;  // Fortran's order, in which the first axis moves fastest
  Index size = 0;             // the bytes before the first value
};

// Takes the whole file, which must hold all the values, but touches none of them.
NpyHeader parse_npy_header(std::string_view bytes);

// The result points into `bytes`.
StoredTensor parse_npy(std::string_view bytes);

}  // namespace mvtta
