#pragma once

#include "compiler/cpu/box.hpp"

namespace arrayjit::compiler::cpu {

/// Whether a statement's updates may collide, or it skips points by choosing a subscript that is out of range.
bool is_scatter(Program& program, const Statement& statement);

/// Emits such a statement, which holds no reduction, over a box of its indices. Points go in the program's order, a
/// vector at a time only if its lanes are neighbours and so cannot collide.
void emit_scatter(Frame& frame, Statement statement, const Box& box);

}  // namespace arrayjit::compiler::cpu
