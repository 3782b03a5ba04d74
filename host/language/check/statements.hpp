#pragma once

#include "language/check/environment.hpp"
#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

/// Adds an assignment to the block that is open, after the zeros that any array in it starts as.
void add_statement(const Assignment& assignment, Environment& environment);

}  // namespace arrayjit::language
