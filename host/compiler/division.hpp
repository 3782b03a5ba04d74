#pragma once

#include <utility>

#include "compiler/expressions.hpp"

/// The algebra of subscripts that are divided by a constant.
namespace arrayjit::compiler {

/// The divisor of an i64 `//` or `%`, if it is a positive constant and nothing has wrapped.
std::optional<std::int64_t> divisor_of(const Program& program, ExprId id);

/// The multiples of `divisor` in a sum, divided by it, and the rest.
std::pair<language::Affine, language::Affine> divided(const language::Affine& sum, std::int64_t divisor);

/// Does a division whose quotient and remainder can be read off the terms. Anything else stays as it is.
ExprId without_division(Program& program, ExprId id);

}  // namespace arrayjit::compiler
