#pragma once

#include "arrayjit/array.hpp"

namespace arrayjit {

/// Copies between arrays of one type and shape that do not overlap, whatever their strides and alignment.
void copy_elements(const Array& from, const Array& to);

}  // namespace arrayjit
