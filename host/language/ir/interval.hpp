#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "language/ir/expr.hpp"

namespace arrayjit::language {

class Program;

/// The integers from `low` to `high`, both included. By default, and whenever arithmetic overflows: anything.
struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  bool within(Interval outer) const { return low >= outer.low && high <= outer.high; }
  bool operator==(const Interval&) const = default;
};

Interval operator+(Interval a, Interval b);
Interval operator-(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
/// If they do not meet, `high` is below `low`.
inline Interval intersection(Interval a, Interval b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

/// The values of an integer type or bool. For u64, which does not fit, anything.
Interval range_of(DType type);

/// Bounds `expr`, given those of its operands. They hold whether or not checks pass.
Interval infer_range(const Program& program, const Expr& expr);

}  // namespace arrayjit::language
