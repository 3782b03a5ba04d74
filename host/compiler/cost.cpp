#include "compiler/cost.hpp"

#include <bit>

#include "compiler/access.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

/// Subscripts and the bodies of reductions are costed apart, and `known` spares doing so again where they are shared.
double cost_with(const Program& program, ExprId root, std::map<ExprId, double>& known) {
  if (const auto found = known.find(root); found != known.end()) return found->second;
  double cost = 0;
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    if (expr.op == Op::reduce) {
      cost += iterations(program, bound_indices(program, id)) * (cost_with(program, expr.operands[0], known) + 1);
      return false;
    }
    if (is_access(expr)) {
      cost += 1;
      // Affine subscripts are free: they become a pointer that the loop advances.
      const auto is_bare = [&](ExprId subscript) { return program[subscript].operands.empty(); };
      if (std::ranges::all_of(expr.operands, is_bare)) return false;
      for (const auto& term : offset_form(program, id).terms) cost += cost_with(program, term.first, known);
      return false;
    }
    cost += own_cost(program, id);
    return true;
  });
  return known[root] = cost;
}

}  // namespace

int operation_cost(Op op, DType type) {
  const bool wide = size_of(type) == size_of(DType::f64);
  const bool real = is_float(type);
  // Dividers are not fully pipelined, and integers go through theirs a lane at a time.
  const int divide = wide ? 12 : 8;
  const int root = divide * 3 / 2;
  constexpr int integer_divide = 40;
  constexpr int threefry_block = 125;
  switch (op) {
    case Op::constant:
    case Op::index:
    case Op::counter:
    case Op::run_index: return 0;
    case Op::min:
    case Op::max: return real ? 3 : 1;
    case Op::sign: return real ? 5 : 2;
    case Op::popcount: return 7;
    case Op::divide: return divide;
    case Op::sqrt: return root;
    case Op::floor_divide: return real ? 30 + 3 * divide : integer_divide;
    case Op::modulo: return real ? 20 + divide : integer_divide;
    case Op::power: return real ? (wide ? 100 : 90) + divide : 50;
    case Op::exp: return wide ? 23 : 17;
    case Op::exp2: return wide ? 22 : 16;
    case Op::expm1: return (wide ? 22 : 19) + divide;
    case Op::tanh: return (wide ? 18 : 15) + divide;
    case Op::sigmoid: return (wide ? 28 : 23) + divide;
    case Op::erf: return wide ? 60 : 39;
    case Op::log:
    case Op::log2: return (wide ? 21 : 16) + divide;
    case Op::log1p: return (wide ? 29 : 24) + 2 * divide;
    case Op::sin:
    case Op::cos: return wide ? 31 : 25;
    case Op::tan: return (wide ? 25 : 20) + divide;
    case Op::atan2: return (wide ? 38 : 26) + divide;
    case Op::atan: return (wide ? 29 : 17) + divide;
    case Op::asin:
    case Op::acos: return (wide ? 25 : 18) + root;
    case Op::sinh: return (wide ? 38 : 29) + divide;
    case Op::cosh: return (wide ? 26 : 21) + divide;
    case Op::asinh: return (wide ? 36 : 32) + 2 * divide + root;
    case Op::acosh: return (wide ? 35 : 31) + divide + root;
    case Op::atanh: return (wide ? 33 : 29) + 2 * divide;
    case Op::log10: return (wide ? 23 : 18) + divide;
    case Op::cbrt: return wide ? 44 : 37;
    case Op::erfc: return (wide ? 56 : 38) + 2 * divide;
    case Op::lgamma: return (wide ? 80 : 54) + 2 * divide;
    case Op::softplus:
    case Op::logaddexp: return (wide ? 50 : 41) + divide;
    case Op::hypot: return 16 + root;
    case Op::copysign: return 3;
    case Op::uniform: return threefry_block;
    case Op::normal:
      return threefry_block + operation_cost(Op::log, type) + operation_cost(Op::sqrt, type) +
             operation_cost(Op::cos, type);
    default: return 1;
  }
}

double own_cost(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  constexpr int steps_across_lanes = 5;
  if (expr.op == Op::scan)
    return steps_across_lanes * (expr.reducer() == Reducer::logsumexp ? operation_cost(Op::logaddexp, expr.type) : 2);
  if ((expr.op == Op::floor_divide || expr.op == Op::modulo) && is_integer(expr.type)) {
    const Expr& divisor = program[expr.operands[1]];
    if (divisor.op == Op::constant && divisor.integer() > 0 && std::has_single_bit(divisor.payload)) return 1;
  }
  return kind_of(expr.op) != OpKind::structure ? operation_cost(expr.op, program[expr.operands.back()].type) : 0;
}

double cost_of(const Program& program, ExprId root) {
  std::map<ExprId, double> known;
  return cost_with(program, root, known);
}

double code_size(const Program& program, ExprId root) {
  constexpr double loop_nest = 200;
  double size = 0;
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    size += expr.op == Op::reduce ? loop_nest : is_access(expr) ? 1 : own_cost(program, id);
    return true;
  });
  return size;
}

double work_of(const Program& program, const Statement& statement) {
  return iterations(program, statement.indices) * (cost_of(program, statement.value) + 1);
}

}  // namespace arrayjit::compiler
