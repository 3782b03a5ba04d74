#pragma once

#include "compiler/plan/plan.hpp"

namespace arrayjit::compiler {

/// Makes a group of these statements, with every row index that they can share, and no locals yet. Statements share
/// one if, in each array that any of them writes, there is an axis that all their accesses subscript with it, bare.
Group align_rows(Program& program, Statements statements);

}  // namespace arrayjit::compiler
