#pragma once

#include "compiler/control/flow.hpp"
#include "compiler/target.hpp"

/// The passes over a routine that has loops or branches, in the order they run.
namespace arrayjit::compiler {

/// `scalar = head`, for a new scalar, whose load then takes the head's place.
Statement name_head(Program& program, ExprId& head, Role role);

/// Gives each bound and condition that reads an array, or may fail, a statement and a scalar of its own.
void name_heads(Program& program, Block& block);

/// Turns each `for` whose rounds do not depend on each other into one more index of the statements inside it.
/// `live` are the arrays whose values matter after the block.
void merge_independent_rounds(Program& program, Block& block, const Arrays& live);

/// Where a loop changes only the rank of a sort, or the bound of a running reduction, computes a table of it first.
void tabulate_ahead_of_loops(Program& program, Block& block);

/// Drops the statements whose results nothing reads, such as most zeros. Then gives each run of statements its own
/// copy of the intermediates that only it needs, and marks the others as carried.
void separate_runs(Program& program, Block& block, const Arrays& live);

/// Two arrays of one shape, which take turns at holding the values of the first.
using Twins = std::map<ArrayId, ArrayId>;

struct Swaps {
  Arrays after;       ///< Those whose values the statements now leave in their twins.
  Statements before;  ///< What must run once, ahead of the loop.
};

/// In a run that a loop repeats, makes each statement that would have to copy its target write to a twin instead.
Swaps write_to_twins(Program& program, Statements& statements, const Block& loop_body, Twins& twins);

}  // namespace arrayjit::compiler
