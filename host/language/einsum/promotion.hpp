#pragma once

#include <optional>
#include <span>

#include "arrayjit/dtype.hpp"

namespace arrayjit::language {

/// The type of an einsum's result, by NumPy's rules, which are not the language's. Throws if `dtype` and the type of
/// `out` differ, or if an operand does not cast safely to them.
DType einsum_type(std::span<const DType> operands, std::optional<DType> dtype, std::optional<DType> out);

}  // namespace arrayjit::language
