#pragma once

#include "function.hpp"

namespace arrayjit::python {

/// Defines `Binding`, and gives functions their `bind`.
void define_binding(nb::module_& module, nb::class_<PythonFunction> function_class);

}  // namespace arrayjit::python
