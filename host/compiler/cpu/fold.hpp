#pragma once

#include "compiler/cpu/inner_loops.hpp"

namespace arrayjit::compiler::cpu {

/// Computes a reduction into `place`, for the results in `box`: over all terms, or those that `box` limits it to.
void emit_fold(Frame& frame, ExprId reduction, const Box& box, const PartialPlace& place);

/// The index that a reduction's results are best stored along, if it matters.
std::optional<IndexId> result_axis(Frame& frame, ExprId reduction, const Lengths& results,
                                   std::optional<IndexId> stored_along);

/// Scratch memory for a reduction's results in `box`.
PartialPlace new_partials(Frame& frame, ExprId reduction, const Box& box, std::optional<IndexId> innermost);

/// Takes the terms in `from` into `to`, for the results in `box`.
void merge_partials(Frame& frame, ExprId reduction, const Box& box, const PartialPlace& from, const PartialPlace& to,
                    ir::Value is_first);

/// Computes the reductions in `value` into scratch memory for all of `box`, and gives the load that stands for each.
std::map<ExprId, ExprId> stage_reductions(Frame& frame, ExprId value, const Box& box,
                                          std::optional<IndexId> stored_along);

}  // namespace arrayjit::compiler::cpu
