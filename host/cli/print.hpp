#pragma once

#include <string>
#include <string_view>

#include "arrayjit/array.hpp"

namespace arrayjit::cli {

/// "y: f32[2, 3] =" and the elements, each with the fewest digits that identify it. Laid out and abridged as by NumPy.
std::string format_result(std::string_view name, const Array& array);

}  // namespace arrayjit::cli
