#pragma once

#include "compiler/control/flow.hpp"

namespace arrayjit::compiler {

/// The points at which a part of a statement is evaluated: the values of some indices at which all the conditions hold.
/// Ranges that vary are among those, as masks are.
struct Points {
  Indices indices;
  std::vector<ExprId> conditions = {};
  bool has_more = false;  ///< Whether it has points that the forward statement leaves out. Their adjoints are zero.
};

/// Turns a read around. Gives a statement whose value is what `place[subscripts]` is to gain, if at each of the points
/// the element that the load `place` names gains `term`. Wherever the subscripts can be solved for their indices, each
/// element gathers its own terms, so that none collide.
Statement transposed(Program& program, ExprId place, ExprId term, Points points);

/// An update whose ranges come from data, as a sparse product's transpose has, as loops over just those ranges.
Block in_turn_if_ragged(Program& program, Statement update);

/// The indices whose extents say little of how many values they take, since their ranges come from data.
Indices sparse_indices(const Program& program, const Points& points);

}  // namespace arrayjit::compiler
