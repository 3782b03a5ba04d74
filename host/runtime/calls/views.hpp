#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "arrayjit/jit.hpp"
#include "language/ir/program.hpp"

/// Strided arrays that kernels use where they lie. Their strides are compiled in, as shapes are.
namespace arrayjit::runtime {

using Views = std::map<std::string, language::Layout>;

/// Nothing if the array is dense or misaligned, or so small that copying it is better than compiling for it.
std::optional<language::Layout> layout_of_view(const Array& array);

/// Those of the arguments that have their declared type, and lie apart from any other that is or meets an `inout`.
/// So is an `in` that repeats its span: if it must be copied, only that is.
Views views_among(std::span<const Parameter> parameters, const Arguments& arguments);

void declare_views(const Views& views, language::Program& program);

}  // namespace arrayjit::runtime
