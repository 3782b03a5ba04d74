#pragma once

#include "compiler/expressions.hpp"

/// The parts of `extract_checks`. A *fault* is a u64 that is zero unless its check fails.
namespace arrayjit::compiler {

bool has_checks(const Program& program, ExprId root);
bool has_checks(const Program& program, const Statement& statement);

/// Follows the values that integer arrays hold, so that a subscript is proved inside whether or not it has a name.
void drop_proved_checks(Program& program, Statements& statements);

/// A statement without its checks, and before it one for each of them, which gives `status` the fault at each point.
Statements with_checks_apart(Program& program, const Statement& statement, ArrayId status);

/// Such a check as an ordinary statement, which stores the worst of its faults.
Statement check_as_reduction(Program& program, const Statement& check);

}  // namespace arrayjit::compiler
