#include "language/check/comparisons.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/types.hpp"

namespace arrayjit::language {
namespace {

/// Holds every value of every type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// The nearest values of a type on each side of a number, where there are any. They are equal if it holds the number.
struct Neighbours {
  std::optional<ExprId> below;
  std::optional<ExprId> above;
};

template <typename Float>
Neighbours float_neighbours(Program& program, Exact number, DType type) {
  constexpr Float infinity = std::numeric_limits<Float>::infinity();
  const auto nearest = static_cast<Float>(number);
  return {program.real(nearest <= number ? nearest : std::nextafter(nearest, -infinity), type),
          program.real(nearest >= number ? nearest : std::nextafter(nearest, infinity), type)};
}

Neighbours integer_neighbours(Program& program, Exact number, DType type) {
  const Exact lowest = type == DType::u64 ? 0 : range_of(type).low;
  const Exact highest = type == DType::u64 ? std::numeric_limits<std::uint64_t>::max() : range_of(type).high;
  const auto constant = [&](Exact whole) {
    return program.integer(static_cast<std::int64_t>(static_cast<Int128>(std::clamp(whole, lowest, highest))), type);
  };
  Neighbours neighbours;
  if (number >= lowest) neighbours.below = constant(std::floor(number));
  if (number <= highest) neighbours.above = constant(std::ceil(number));
  return neighbours;
}

}  // namespace

ExprId compare_exactly(Program& program, Op op, ExprId value, const Constant& constant, Side side) {
  const DType type = program[value].type;
  const Exact number = as_exact(constant) ? static_cast<Exact>(*as_exact(constant)) : as_real(constant);
  const auto [below, above] = type == DType::f32   ? float_neighbours<float>(program, number, type)
                              : type == DType::f64 ? float_neighbours<double>(program, number, type)
                                                   : integer_neighbours(program, number, type);
  const auto compare = [&](Op comparison, ExprId bound) {
    return program.apply(comparison, side == Side::left ? std::vector{bound, value} : std::vector{value, bound});
  };
  if (below && below == above) return compare(op, *below);

  const std::optional<ExprId> bound = side == Side::left ? above : below;
  if (bound && (op == Op::less || op == Op::less_equal)) return compare(Op::less_equal, *bound);
  // The answer is known, but any checks in the value must stay.
  const ExprId never = compare(Op::less, value);
  return op == Op::not_equal ? program.apply(Op::logical_not, {never}) : never;
}

}  // namespace arrayjit::language
