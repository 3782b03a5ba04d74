#pragma once

#include <vector>

#include "language/syntax/syntax.hpp"
#include "language/syntax/tokens.hpp"

namespace arrayjit::language {

/// An expression, with Python's precedence.
Term parse_term(Tokens& tokens);

/// `[a, b]`, if a `[` is next.
std::vector<Term> parse_shape(Tokens& tokens);

/// `y`, or `y[i < N, j + 1]`.
Term parse_target(Tokens& tokens);

}  // namespace arrayjit::language
