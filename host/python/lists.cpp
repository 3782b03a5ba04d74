#include "lists.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "arrayjit/error.hpp"
#include "numpy.hpp"

namespace arrayjit::python {
namespace {

/// An f64 holds every integer below this.
constexpr std::uint64_t exact_integers = std::uint64_t{1} << 53;

/// Whether NumPy would go through its items one by one.
bool is_nested(nb::handle value) {
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) return true;
  return PySequence_Check(value.ptr()) && !PyObject_CheckBuffer(value.ptr()) && !nb::hasattr(value, "__array__");
}

/// Visits the numbers and arrays of which NumPy made an array of that rank.
template <typename Visit>
void for_each_leaf(nb::handle value, int rank, const Visit& visit) {
  if (rank == 0 || !is_nested(value)) return visit(value);
  for (const nb::handle item : value) for_each_leaf(item, rank - 1, visit);
}

template <typename T>
std::span<const T> elements_in(nb::handle dense) {
  return {static_cast<const T*>(PyArray_DATA(ndarray(dense))), PyArray_NBYTES(ndarray(dense)) / sizeof(T)};
}

nb::object dense_as(nb::handle value, int type) {
  return checked(PyArray_FROM_OTF(value.ptr(), type, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST));
}

void refuse_rounding(nb::handle integers) {
  const bool is_signed = PyArray_ISSIGNED(ndarray(integers));
  const nb::object dense = dense_as(integers, NPY_UINT64);
  for (const std::uint64_t bits : elements_in<std::uint64_t>(dense)) {
    const bool is_negative = is_signed && static_cast<std::int64_t>(bits) < 0;
    const std::uint64_t magnitude = is_negative ? -bits : bits;
    if (magnitude == 0 || (magnitude >> std::countr_zero(magnitude)) < exact_integers) continue;
    throw Error("it mixes floats with the integer " + std::string(is_negative ? "-" : "") + std::to_string(magnitude) +
                ", which f64 would round; give all integers or all floats");
  }
}

/// NumPy makes floats of integers that are beside a float, or that are of both i64 and u64.
nb::object with_every_digit(nb::handle list, nb::object floats, bool may_round) {
  const int rank = PyArray_NDIM(ndarray(floats));
  bool has_floats = false;
  for_each_leaf(list, rank, [&](nb::handle leaf) {
    if (has_floats) return;
    const nb::object numbers = checked(PyArray_FROM_O(leaf.ptr()));
    const bool are_whole = PyArray_ISINTEGER(ndarray(numbers)) || PyArray_ISBOOL(ndarray(numbers));
    has_floats = !are_whole;
  });
  if (!has_floats) {
    if (nb::cast<double>(floats.attr("min")()) >= 0) return dense_as(list, NPY_UINT64);
    if (nb::cast<double>(floats.attr("max")()) < 0x1p63) return dense_as(list, NPY_INT64);
    throw Error("its integers fit neither i64 nor u64");
  }
  if (may_round) return floats;
  const auto is_large = [](double number) { return std::abs(number) >= static_cast<double>(exact_integers); };
  if (std::ranges::none_of(elements_in<double>(floats), is_large)) return floats;
  for_each_leaf(list, rank, [](nb::handle leaf) {
    const nb::object numbers = checked(PyArray_FROM_O(leaf.ptr()));
    if (PyArray_ISINTEGER(ndarray(numbers))) refuse_rounding(numbers);
  });
  return floats;
}

}  // namespace

nb::object lossless_array(nb::handle value, bool may_round) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  nb::object array = checked(PyArray_FROM_O(value.ptr()));
  refuse_masked(array);
  const int rank = PyArray_NDIM(ndarray(array));
  if (rank == 0 || !is_nested(value)) return array;
  bool has_only_floats = true;
  for_each_leaf(value, rank, [&](nb::handle leaf) {
    if (PyFloat_Check(leaf.ptr()) || PyComplex_Check(leaf.ptr())) return;
    has_only_floats = false;
    if (PyArray_Check(leaf.ptr())) refuse_masked(leaf);
  });
  const int type = PyArray_TYPE(ndarray(array));
  const bool has_doubles = (type == NPY_FLOAT64 || type == NPY_COMPLEX128) && PyArray_SIZE(ndarray(array)) > 0;
  return has_doubles && !has_only_floats ? with_every_digit(value, std::move(array), may_round) : array;
}

void refuse_masked(nb::handle array) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  if (!PyArray_CheckExact(array.ptr()) && nb::bool_(nb::module_::import_("numpy.ma").attr("is_masked")(array))) {
    throw Error("some of its elements are masked; fill them, or pass the mask as an array of its own");
  }
}

}  // namespace arrayjit::python
