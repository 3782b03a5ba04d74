#pragma once

#include "compiler/control/flow.hpp"
#include "compiler/target.hpp"

/// Estimates for loops, and for ranges that vary.
namespace arrayjit::compiler {

/// Some work of a CPU's thread, as what one thread of the target does in the same time.
inline double on_one_thread(const Target& target, double work) { return target.workgroups ? work / 20 : work; }

/// The operations that some nodes may take. Infinite for a `while`.
double most_work_of(const Program& program, std::span<const Node> nodes);

/// Those that a statement is likely to take, if the ranges that it reads from arrays are short.
double likely_work_of(Program& program, const Statement& statement);

/// Whether a reduction takes, for each result, a small stretch of terms that all results have in common, as over the
/// rows of a sparse matrix; or has a range too long to be any array's. Masking its idle terms is then unaffordable.
bool is_segmented(Program& program, ExprId reduction);

/// Whether a statement has a reduction whose operands each serve many results, as those of a matrix product do.
bool has_reuse(Program& program, const Statement& statement);

}  // namespace arrayjit::compiler
