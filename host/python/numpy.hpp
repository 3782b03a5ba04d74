#pragma once

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

/// NumPy's C API. Each source file has a table of its functions, which `PyArray_ImportNumPyAPI` fills the first time.
namespace arrayjit::python {

namespace nb = nanobind;

inline PyArrayObject* ndarray(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

/// Takes a new reference, or throws the error that null stands for.
inline nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

}  // namespace arrayjit::python
