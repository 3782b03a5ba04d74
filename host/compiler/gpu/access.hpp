#pragma once

#include "compiler/expressions.hpp"

/// How expressions meet memory, as seen by neighbouring threads.
namespace arrayjit::compiler::gpu {

/// The index that moves an access the least, which neighbouring threads should therefore differ in.
/// Where several share its last subscript, as in `x[i + r]`, the longest.
std::optional<IndexId> finest_index(const Program& program, ExprId access);

/// `indices`, with `last` moved to the end if it is among them.
Indices with_last(Indices indices, std::optional<IndexId> last);

/// The largest parts of a reduction's body that read memory and change from term to term, and for which
/// `is_shared` holds. Reductions that are not inside such a part are left to find their own.
std::vector<ExprId> reused_operands(const Program& program, ExprId reduction,
                                    const std::function<bool(ExprId)>& is_shared);

/// The bound indices of a reduction, in the order that follows its largest operand through memory.
Indices term_order(const Program& program, ExprId reduction);

}  // namespace arrayjit::compiler::gpu
