#pragma once

#include "compiler/expressions.hpp"

namespace arrayjit::compiler {

/// `where`, `and` and `or` compute all their operands, but a range from data may be of any length, above all one that
/// they are there to reject. So this empties such a range where its result is not chosen, going by those conditions
/// that have no reduction, no float arithmetic, and no index that the range's end lacks. The statement must have no
/// checks.
void empty_unchosen_ranges(Program& program, Statement& statement);

}  // namespace arrayjit::compiler
