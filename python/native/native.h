// What the parts of the module mvtta._core share. The package in ../mvtta checks each array's
// shape and values before it comes here, and ../mvtta/_core.pyi declares what is bound.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <span>

#include "method/samples.h"

namespace mvtta::python {

namespace nb = nanobind;

// Lets other Python threads run during a call.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// An array from Python, in row-major order.
template <class T, std::size_t kAxes>
using In = nb::ndarray<const T, nb::ndim<kAxes>, nb::c_contig, nb::device::cpu>;

template <class Array>
auto values_of(const Array& array) {
  return std::span(array.data(), array.size());
}

// Paths and words come as bytes, since a file's name need not be UTF-8.
inline std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// An array for Python, which takes over the values. It needs the GIL.
template <class T>
nb::object to_numpy(std::vector<T> values, const std::vector<std::size_t>& shape) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return nb::cast(nb::ndarray<nb::numpy, T>(kept->data(), shape.size(), shape.data(), owner));
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

void bind_calls(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_pieces(nb::module_& module);
void bind_models(nb::module_& module);

}  // namespace mvtta::python
