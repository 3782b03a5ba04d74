#pragma once

#include "compiler/cpu/schedule.hpp"

/// Leaving out the work that lies past a reduction's limit.
namespace arrayjit::compiler::cpu {

/// A stop for each limit whose highest value in a box lies at a corner. `lengths` become those of one piece.
/// Pieces depend only on an index's extent, so a reduction reads no piece of a local that its writer has left out.
std::vector<StopEarly> choose_stops(const Program& program, const std::vector<Binding>& limits, Lengths& lengths);
Steps within(const std::vector<StopEarly>& stops, Steps body);

/// For `where(j <= i, ...)` or `where(j < i, ...)`, with a reduction in just that branch: the limit on its results.
std::optional<Binding> limit_of_mask(Program& program, ExprId value, ExprId reduction);

/// For each statement of a group, the limit on one of its indices past which nothing reads what it computes, if any.
std::vector<std::vector<Binding>> needed_below(const Program& program, const Group& group);

}  // namespace arrayjit::compiler::cpu
