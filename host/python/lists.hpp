#pragma once

#include <nanobind/nanobind.h>

namespace arrayjit::python {

namespace nb = nanobind;

/// As `numpy.asanyarray`, but throws where that would drop the mask of an item, or round an integer unless `may_round`.
nb::object lossless_array(nb::handle value, bool may_round);

/// Throws if this NumPy array has masked elements.
void refuse_masked(nb::handle array);

}  // namespace arrayjit::python
