#pragma once

#include <nanobind/nanobind.h>

namespace arrayjit::python {

/// Adds the classes `Function` and `Binding`.
void define_function(nanobind::module_& module);

}  // namespace arrayjit::python
