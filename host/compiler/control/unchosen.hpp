#pragma once

#include "compiler/expressions.hpp"

namespace arrayjit::compiler {

/// A `where` computes both of its sides, but a range from data may be of any length, above all one that the `where` is
/// there to reject. So this empties each such range wherever its result is not chosen. The statement must have no
/// checks.
void empty_unchosen_ranges(Program& program, Statement& statement);

}  // namespace arrayjit::compiler
