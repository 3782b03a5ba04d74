#pragma once

#include <map>

#include "compiler/gpu/layout.hpp"
#include "compiler/gpu/workgroup.hpp"

namespace arrayjit::compiler::gpu {

/// A float sum takes in no more than this many terms one after another in a thread. Beyond that it is a sum of sums.
constexpr std::int64_t most_terms_in_series = 4096;

/// How a reduction's terms are shared out. By default each thread takes them all, in order.
struct Terms {
  Team team = {};
  int items = 0;         ///< That a thread takes in one step. Zero: as suits the formula.
  ir::Value first = {};  ///< With `count`, a power of two, a block of the terms. Else all.
  std::int64_t count = 0;
};

/// Computes a reduction for each of a thread's items, in registers. Operands that threads have in common go through
/// workgroup memory, a chunk of terms at a time. All threads of the group must get here.
std::map<Item, Partial> fold(Workgroup& group, const Layout& layout, ExprId reduction, const Terms& terms);

/// Folds each reduction of `value` that is not inside another, or inside something that is `known`.
std::vector<Supply> fold_all(Workgroup& group, const Layout& layout, ExprId value, const Terms& terms,
                             std::vector<Supply> known = {});

}  // namespace arrayjit::compiler::gpu
