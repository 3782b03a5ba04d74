#pragma once

#include "compiler/plan/plan.hpp"

namespace arrayjit::compiler {

/// Renames the indices that some statements can share, and gives them. Statements share one if, in each array that any
/// of them writes, there is an axis that all their accesses subscript with it, bare, or shifted alike if that may be.
Indices share_row_indices(Program& program, Statements& statements, bool may_be_shifted);

/// Makes a group of these statements, with every row index that they can share, and no locals yet.
Group align_rows(Program& program, Statements statements);

}  // namespace arrayjit::compiler
