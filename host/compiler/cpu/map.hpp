#pragma once

#include "compiler/cpu/box.hpp"

namespace arrayjit::compiler::cpu {

/// Emits a statement that holds no reduction, over a box of its indices.
void emit_map(Frame& frame, const Statement& statement, const Box& box);

/// The index along which `value`, which holds no reduction, is quickest to evaluate.
std::optional<IndexId> natural_axis(Frame& frame, ExprId value, const Lengths& lengths);

/// Scratch memory for a value at each point that `indices` have in `box`, as a load.
ExprId new_scratch(Frame& frame, DType type, const Indices& indices, const Box& box, std::optional<IndexId> innermost);

/// Computes `value`, which holds no reduction, into scratch memory for all of `box`, and gives the load that fetches
/// it. `order` has its free indices, and may have others; it orders the axes, apart from `innermost`.
ExprId stage(Frame& frame, ExprId value, Indices order, const Box& box, std::optional<IndexId> innermost);

}  // namespace arrayjit::compiler::cpu
