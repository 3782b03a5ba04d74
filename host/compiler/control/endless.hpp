#pragma once

#include "compiler/control/flow.hpp"
#include "compiler/target.hpp"

/// Ranges that nothing bounds but the type of a scalar, as in `sum[j < n](...)` for an `n` of `i32`.
namespace arrayjit::compiler {

bool is_endless(const Program& program, const Binding& binding);

/// Whether a reduction is endless, and has as many terms for each result.
bool can_take_in_portions(const Program& program, ExprId reduction);

/// The definition of such a reduction, as a loop that takes in a portion of the terms in each round, so that threads
/// can share it and Ctrl-C can end it.
struct Portions {
  ExprId is_short;  ///< Then the definition will do as it is.
  Statement start;
  For loop;
  Statement finish;
};

/// The loop's counter has the depth `depth`.
Portions in_portions(Program& program, const Target& target, const Statement& statement, std::size_t depth);

}  // namespace arrayjit::compiler
