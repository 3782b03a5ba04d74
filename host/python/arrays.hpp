#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <utility>

#include "arrayjit/array.hpp"
#include "arrayjit/parameter.hpp"

/// Between Python's arrays and ours. An `Error` from here gives the cause, and the caller adds the argument's name.
///
/// An `Array` never owns a Python object, because the library may drop it on a thread that must not wait for the GIL.
namespace arrayjit::python {

namespace nb = nanobind;

/// Call before the rest.
void import_numpy();

enum class Use : std::uint8_t {
  read,
  read_as_floats,  ///< They are declared as floats, so a list's integers may be rounded.
  update
};

inline bool is_written(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::out || parameter.kind == Parameter::Kind::inout;
}

Use use_of(const Parameter& parameter);

/// A NumPy array that shares the memory of anything with the buffer protocol or DLPack. Lists and numbers are copied,
/// as are foreign byte orders and strides that are not whole elements; for an update, they throw with the reason.
nb::object as_numpy(nb::handle value, Use use = Use::read);

/// Another library's elements, and what keeps them alive.
struct Borrowed {
  Array array;
  nb::object owner;
};

/// Through DLPack. The value's library makes `stream` wait until the elements are ready.
Borrowed borrow_from_device(nb::handle value, Use use, std::int64_t stream);

/// Of a `DLDeviceType`.
inline bool is_host_memory(int type) { return type == nb::device::cpu::value || type == nb::device::cuda_host::value; }

nb::dlpack::dtype dlpack_type_of(DType type);

template <typename T>
nb::capsule capsule_of(T value) {
  return nb::capsule(new T(std::move(value)), [](void* held) noexcept { delete static_cast<T*>(held); });
}

/// The elements of an array from `as_numpy`, which must outlive the view.
Array view_of(nb::handle array);

/// Whether `as_numpy` made that array by copying a value that may change.
bool is_copy_of_mutable(nb::handle array, nb::handle value);

/// Of all the numbers in a value of which `as_numpy` made an array of that rank.
std::uint64_t hash_of_value(nb::handle value, std::size_t rank);

/// Whether anything but those references can reach the memory of a NumPy array.
bool has_other_holders(nb::handle array, Py_ssize_t own_references);

/// A NumPy array that takes over the elements.
nb::object to_numpy(Array array);

/// Likewise, but a NumPy scalar if there are no axes.
nb::object to_numpy_or_scalar(Array array);

nb::object to_numpy_dtype(DType type);

/// For anything that `numpy.dtype` takes.
DType to_dtype(nb::handle value);

}  // namespace arrayjit::python
