#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "arrayjit/builder.hpp"
#include "language/einsum/notation.hpp"

namespace arrayjit::language {

/// What the program of an einsum calls its arrays.
std::string operand_name(std::size_t position);
inline constexpr std::string_view result_name = "result";

/// The program for operands of `types` and a result of type `result`. Each axis has the full extent of its label, which
/// is not zero: the caller leaves out the axes that broadcast. Its first arrays are the operands and then the result.
build::Program contraction(const Notation& notation, std::span<const DType> types, DType result);

}  // namespace arrayjit::language
