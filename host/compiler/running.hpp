#pragma once

#include "compiler/expressions.hpp"

/// Reductions over a range that grows or shrinks, such as `sum[j < i + 1](x[j])`, whose results share their terms.
namespace arrayjit::compiler {

/// The reduction of `term` for the values of `index` below `bound`, or from `bound` on if it `is_reversed`.
struct Running {
  Reducer reducer;
  IndexId index;
  ExprId term;   ///< Many results have it in common, and differ only in their bounds.
  ExprId bound;  ///< From 0 to the index's extent.
  bool is_reversed;
};

/// The running reductions whose results combine to that of `reduction`; none if it is not of that kind. There are two
/// if the terms beyond a mask still count, as in `sum[j](x[j] * (j <= i))`.
std::vector<Running> running_parts(Program& program, ExprId reduction);

/// For a checked statement: whether planning will find one in it, and so take linear time over that.
bool has_running_reduction(Program& program, const Statement& statement);

}  // namespace arrayjit::compiler
