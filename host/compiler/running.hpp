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
/// if the terms beyond a mask still count, as in `sum[j](x[j] * (j <= i))`. For a sum that `is_centred`, it gives
/// that of the uncentred squares, from which `expand_statistics` takes the range.
std::vector<Running> running_parts(Program& program, ExprId reduction);

/// For a checked statement: whether planning will find one in it, and so take linear time over that.
bool has_running_reduction(Program& program, const Statement& statement);

/// An `Op::scan`: `start`, combined with the terms from the first of their block up to this value of `index`, or from
/// there to the last if it `is_reversed`. `index` must stay one of the statement's own, so nothing may be put in its
/// place. A statement has at most one, and then no reduction.
struct Scan {
  Reducer reducer;
  ExprId term;
  ExprId start;  ///< The same throughout a block.
  IndexId index;
  std::int64_t block;  ///< A power of two. Tiles of `index` hold whole blocks.
  bool is_reversed;
};

ExprId scan_of(Program& program, const Scan& scan);
Scan as_scan(const Program& program, ExprId scan);
std::optional<ExprId> scan_in(const Program& program, ExprId root);

}  // namespace arrayjit::compiler
