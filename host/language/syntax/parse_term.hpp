#pragma once

#include <vector>

#include "language/syntax/lexer.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

/// An expression, with Python's precedence.
Term parse_term(Lexer& tokens);

/// `[a, b]`, if a `[` is next.
std::vector<Term> parse_shape(Lexer& tokens);

/// `t < T` or `1 <= t < T`, as a `counter`.
Term parse_counter(Lexer& tokens);

/// `y`, or `y[i < N, j + 1]`.
Term parse_target(Lexer& tokens);

}  // namespace arrayjit::language
