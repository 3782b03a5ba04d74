#pragma once

#include "compiler/cpu/box.hpp"
#include "compiler/plan/plan.hpp"

/// Leaving out the work that lies past a reduction's limit.
namespace arrayjit::compiler::cpu {

/// Loops over the pieces of `box` that start below each limit for any of its points, and over the first in any case.
/// Pieces depend only on an index's extent, so a reduction reads no piece of a local that its writer has left out.
void for_each_piece_below(Frame& frame, const Box& box, std::span<const Binding> limits,
                          const std::function<void(const Box& piece, ir::Value is_first)>& body);

/// For each statement of a group, the limit on one of its indices past which nothing reads what it computes, if any.
std::vector<std::vector<Binding>> needed_below(const Program& program, const Group& group);

}  // namespace arrayjit::compiler::cpu
