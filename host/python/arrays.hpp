#pragma once

#include <nanobind/nanobind.h>

#include "arrayjit/array.hpp"

/// Between Python's arrays and ours. An `Error` from here gives the cause, and the caller adds the argument's name.
///
/// An `Array` never owns a Python object, because the library may drop it on a thread that must not wait for the GIL.
namespace arrayjit::python {

namespace nb = nanobind;

/// Call before the rest.
void import_numpy();

/// A NumPy array that shares the memory of anything with the buffer protocol or DLPack. Lists and numbers are copied,
/// as are foreign byte orders and strides that are not whole elements.
nb::object as_numpy(nb::handle value);

/// The same, for what is written to: it throws, with the reason, where `as_numpy` would copy.
nb::object as_shared_numpy(nb::handle value);

/// The elements of an array from `as_numpy`, which must outlive the view.
Array view_of(nb::handle array);

/// A NumPy array that takes over the elements.
nb::object to_numpy(Array array);

/// Likewise, but a NumPy scalar if there are no axes.
nb::object to_numpy_or_scalar(Array array);

/// For anything that `numpy.dtype` takes.
DType to_dtype(nb::handle value);

}  // namespace arrayjit::python
