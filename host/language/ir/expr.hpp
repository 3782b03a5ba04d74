#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "arrayjit/dtype.hpp"

namespace arrayjit::language {

enum class ArrayId : std::uint32_t {};
enum class CheckId : std::uint32_t {};
enum class CounterId : std::uint32_t {};
enum class ExprId : std::uint32_t {};
enum class GradientId : std::uint32_t {};
enum class IndexId : std::uint32_t {};
enum class RunIndexId : std::uint32_t {};

/// The operations of a checked program. Every conversion is an explicit `cast`: unless stated, operands have the type
/// of the result, which is one of i32, i64, u32, u64, f32 and f64. Until `lower_complex` it may also be c64 or c128,
/// for the operations that `takes_complex` names.
enum class Op : std::uint8_t {
  // Leaves and structure. The payload holds what the accessor of `Expr` with the same name gives.
  constant,   ///< Of a 32- or 64-bit type or bool.
  index,      ///< i64.
  run_index,  ///< i64.
  counter,    ///< i64: the variable of an enclosing `For`.
  load,       ///< Of the array's own type. Operands: an i64 subscript for each axis.
  previous,   ///< In a colliding statement: what the element being written holds now. Of the target's type.
  checked,    ///< Its i64 operand, which must pass a `Check` if the value is needed.
  after,      ///< Its second operand. The first is evaluated only for the checks in it.
  reduce,     ///< Operands: the body, then what `Program::bindings` reads.
  /// Operands: those of a reduction over one index, and then a rank, which is below the limit. Gives the value that has
  /// that rank among the body's, in ascending order, where the zeros are equal, NaN is last, and ties keep their order.
  sort,
  argsort,  ///< Likewise, but gives that value's index.
  /// Operands: the load of a scalar, and that of the element by which it is differentiated. It stands for no value of
  /// theirs, and lasts until `differentiate`.
  gradient,
  surrogate,  ///< Only inside `differentiate`: its first operand, which is differentiated as if it were the second.

  // Made by the compiler, as the whole value of a colliding statement.
  /// Operands: a `previous` sum, a term, and the `previous` of another element, to which the rounding error is added.
  compensated_add,
  /// Operands: the load of a key, and the `previous` of the bucket where the search for it starts. The target has a
  /// link for each key and then the buckets of a hash table, all -1. Equal keys are linked to the position of one of
  /// them.
  match,

  scan,  ///< Made by the compiler, for a CPU: see `compiler::Scan`.

  bitcast,  ///< Made by the compiler, between a float and the signed integer of its width.
  cast,     ///< From any type to any other.
  select,   ///< Operands: a bool, and two values, which may be bool too. Only the chosen one is needed.

  // On bool. The second operand is needed only where the first does not decide.
  logical_and,
  logical_or,
  logical_not,

  // Giving bool.
  less,
  less_equal,
  equal,
  not_equal,

  negate,
  abs,
  sign,
  add,
  subtract,
  multiply,
  floor_divide,
  modulo,
  power,
  min,
  max,

  // On integers. A shift by a count that is negative, or is not below the width, moves every bit out.
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,
  shift_right,
  popcount,

  // On floats.
  divide,
  fma,
  sqrt,
  floor,
  ceil,
  round,
  trunc,
  exp,
  exp2,
  expm1,
  log,
  log2,
  log1p,
  sin,
  cos,
  tan,
  atan2,
  tanh,
  erf,
  sigmoid,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  log10,
  cbrt,
  hypot,
  erfc,
  lgamma,
  softplus,
  logaddexp,
  copysign,

  // Between a complex number and its parts.
  complex,
  real,
  imag,

  // From a u64 key and counter to f32.
  uniform,
  normal,
};

enum class OpKind : std::uint8_t {
  structure,  ///< No function of its operands' values: each pass knows these by name.
  cast,
  select,
  logic,
  comparison,
  arithmetic,  ///< On integers and floats.
  bits,        ///< On integers alone.
  real,        ///< On floats alone.
  parts,
  random,
};

/// Of any function.
constexpr std::size_t max_arity = 3;

struct OpTraits {
  Op op;
  std::string_view name;  ///< As programs spell it.
  OpKind kind;
  std::size_t arity = 0;  ///< Zero unless programs may call it.
};

std::span<const OpTraits> operations();
const OpTraits& traits_of(Op op);
inline std::string_view name_of(Op op) { return traits_of(op).name; }
inline OpKind kind_of(Op op) { return traits_of(op).kind; }

/// Whether a function of values is defined for complex operands.
bool takes_complex(Op op);

inline bool sorts(Op op) { return op == Op::sort || op == Op::argsort; }
inline bool binds_indices(Op op) { return op == Op::reduce || sorts(op); }

/// The arg- forms bind one index and give i64; the others have the type of their body. That of `logsumexp`,
/// which combines terms as `logaddexp` does, is a real float.
enum class Reducer : std::uint8_t { sum, prod, max, min, argmax, argmin, logsumexp };

std::string_view name_of(Reducer reducer);
inline bool gives_position(Reducer reducer) { return reducer == Reducer::argmax || reducer == Reducer::argmin; }

/// Which operand of a `min` or a `max` of floats gets the derivative when they are equal. It is the payload.
enum class Tie : std::uint8_t {
  shared,
  first,
  second,
  pooled,  ///< One step of a choice among three or more, which all share equally.
};

/// `base` to a positive power, by squaring.
template <typename T, typename Multiply>
T multiply_out(T base, std::uint64_t exponent, const Multiply& multiply) {
  if (exponent == 1) return base;
  const T root = multiply_out(base, exponent / 2, multiply);
  return exponent % 2 == 0 ? multiply(root, root) : multiply(multiply(root, root), base);
}

struct Expr {
  Op op;
  DType type;
  std::vector<ExprId> operands = {};
  std::uint64_t payload = 0;
  // What the compiler has settled about a reduction.
  bool is_fused = false;  ///< The body is a product, to be added without rounding it first.
  bool is_pinned =
      false;  ///< It is computed in several places, and every schedule must combine its terms in one order.
  /// It is the sum in a `var`: its terms are `(x - m) * (x - m)`, where `m` is the mean of `x` over the same range.
  /// Only its speed depends on this being known.
  bool is_centred = false;

  /// A constant integer or bool, extended to 64 bits as its type demands.
  std::int64_t integer() const { return static_cast<std::int64_t>(payload); }
  /// A constant float, already rounded to its type.
  double real() const { return std::bit_cast<double>(payload); }
  IndexId index() const { return static_cast<IndexId>(payload); }
  RunIndexId run_index() const { return static_cast<RunIndexId>(payload); }
  CounterId counter() const { return static_cast<CounterId>(payload); }
  ArrayId array() const { return static_cast<ArrayId>(payload); }
  CheckId check() const { return static_cast<CheckId>(payload); }
  GradientId gradient() const { return static_cast<GradientId>(payload); }
  Reducer reducer() const { return static_cast<Reducer>(payload); }

  auto operator<=>(const Expr&) const = default;
};

}  // namespace arrayjit::language
