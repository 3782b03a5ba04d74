#pragma once

#include <nanobind/nanobind.h>

namespace arrayjit::python {

/// Adds `xla_handler`, through which JAX's compiled code calls functions with no Python between, and `offer_to_xla`,
/// which tells that handler of one.
void define_xla(nanobind::module_& module);

}  // namespace arrayjit::python
