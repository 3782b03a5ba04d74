#pragma once

#include "compiler/expressions.hpp"

/// What `break_hazards` will do.
namespace arrayjit::compiler {

/// Whether a statement might read an element that it has already overwritten.
bool has_hazard(Program& program, const Statement& statement);

/// The same, if even the element that a point is about to write counts.
bool may_read_what_it_writes(Program& program, const Statement& statement);

/// Whether that could take a copy of its whole target, since what it reads there decides where it writes.
bool may_copy_target(const Program& program, const Statement& statement);

}  // namespace arrayjit::compiler
