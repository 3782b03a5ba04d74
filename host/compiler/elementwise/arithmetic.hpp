#pragma once

#include <cstdint>
#include <optional>

#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"

/// The exact operations that no single instruction performs. Two operands have the same lanes.
namespace arrayjit::compiler {

ir::Value absolute(ir::Value x);
ir::Value sign_of(ir::Value x);

/// `AJ_OP_MIN` or `AJ_OP_MAX`, but NaN if either operand is. The path from `a` to the result is the shorter.
ir::Value extreme(aj_op op, ir::Value a, ir::Value b);

struct Division {
  ir::Value quotient;
  ir::Value remainder;
};

/// As NumPy's `divmod`. `b` may be a scalar beside a vector.
Division floor_division(ir::Value a, ir::Value b, const Target& target);

/// The exponent, if it is a constant that is best multiplied out.
std::optional<std::uint64_t> whole_exponent(ir::Value exponent);
ir::Value integer_power(ir::Value base, ir::Value exponent);

/// A power of a float whose exponent is a small constant multiple of a half; nothing for any other.
std::optional<ir::Value> power_by_roots(ir::Value base, ir::Value exponent);
/// Likewise for a whole exponent too large for that, where the target has a fast FMA.
std::optional<ir::Value> power_by_pairs(ir::Value base, ir::Value exponent, const Target& target);

}  // namespace arrayjit::compiler
