#pragma once

#include "compiler/elementwise/floats.hpp"

namespace arrayjit::compiler {

/// A number as an unevaluated sum, with about twice the precision of one float.
struct Pair {
  ir::Value high;
  ir::Value low;
};

/// Exact if `large` is zero or at least as large as `small`.
Pair exact_sum(ir::Value large, ir::Value small);
Pair exact_product(ir::Value a, ir::Value b, const Target& target);
Pair pair_sum(const Pair& large, const Pair& small);
Pair pair_product(const Pair& a, const Pair& b, const Target& target);

}  // namespace arrayjit::compiler
