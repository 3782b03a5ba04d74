#include "oracle/tape.hpp"

#include <array>
#include <limits>
#include <numbers>

#include "core/types.hpp"

namespace arrayjit::oracle {
namespace {

using language::Op;

constexpr double unknown = std::numeric_limits<double>::infinity();

double value_of(Op op, double a, double b) {
  const auto scalar = [](double x) { return Scalar{DType::f64, std::bit_cast<std::uint64_t>(x)}; };
  return op == Op::add ? a + b : op == Op::multiply ? a * b : operate(op, std::array{scalar(a), scalar(b)}).real();
}

/// How far the errors of its operands may move the result `y`. Across a kink, that is the whole jump.
double inherited_error(Op op, Variable a, Variable b, double y) {
  if (std::isinf(a.error() + b.error()) || (op == Op::divide && std::abs(b.value()) < 2 * b.error())) return unknown;
  if (op == Op::add || op == Op::subtract || a.error() + b.error() == 0) return a.error() + b.error();
  if (op == Op::multiply) return a.error() * (std::abs(b.value()) + b.error()) + b.error() * std::abs(a.value());
  // These may come back to where they were between the ends of a wide interval.
  constexpr std::array turning{Op::modulo, Op::sin, Op::cos, Op::tan, Op::lgamma, Op::power};
  constexpr double narrow = 1e-3;
  if (std::ranges::count(turning, op) > 0 && a.error() + b.error() > narrow) return unknown;
  // An angle jumps along the negative axis, which may pass between the corners.
  if (op == Op::atan2 && a.error() > 0 && std::abs(a.value()) <= a.error() && b.value() <= b.error())
    return 2 * std::numbers::pi;
  double error = 0;
  for (const double first : {a.value() - a.error(), a.value() + a.error()}) {
    for (const double second : {b.value() - b.error(), b.value() + b.error()}) {
      const double moved = std::abs(value_of(op, first, second) - y);
      if (std::isnan(moved)) return unknown;
      error = std::max(error, moved);
    }
  }
  return error;
}

/// A backend has its own formulas and order of terms. So each step is allowed the last quarter of its digits, and only
/// the middle third of the exponents is trusted.
double own_error(double size, DType type) {
  const Precision precision(type);
  if (!(size < std::ldexp(1.0, precision.most_exponent / 3))) return unknown;
  return std::ldexp(size, -precision.digits * 3 / 4) + std::ldexp(1.0, precision.least_exponent / 3);
}

double error_of(const Bounded& x) {
  if (x.leeway == Leeway::any || x.is_nan()) return unknown;
  // A zero of either sign is not exact.
  return x.leeway == Leeway::none ? 0 : std::max(x.most - x.least, std::numeric_limits<double>::min());
}

bool is_zero(Variable x) { return x.value() == 0 && x.error() == 0; }
bool is_known(Variable x) { return std::isfinite(x.value() + x.error()); }

/// Whether a gradient of exactly zero stays so through an operation, whatever its derivative.
bool keeps_zero(Op op) {
  constexpr std::array ops{Op::divide, Op::power, Op::sqrt, Op::cbrt, Op::log,  Op::log2,
                           Op::log10,  Op::log1p, Op::exp,  Op::exp2, Op::expm1};
  return std::ranges::count(ops, op) > 0;
}

}  // namespace

double Variable::value() const { return tape->nodes_[node].value; }
double Variable::error() const { return tape->nodes_[node].error; }

Variable apply(Op op, Variable a) { return a.tape->record(op, a, {a.tape, 0}); }
Variable apply(Op op, Variable a, Variable b) { return a.tape->record(op, a, b); }
Variable operator-(Variable a) { return apply(Op::negate, a); }
Variable operator+(Variable a, Variable b) { return apply(Op::add, a, b); }
Variable operator-(Variable a, Variable b) { return apply(Op::subtract, a, b); }
Variable operator*(Variable a, Variable b) { return apply(Op::multiply, a, b); }
Variable operator/(Variable a, Variable b) { return apply(Op::divide, a, b); }

Variable Tape::add(const Node& node) {
  nodes_.push_back(node);
  return {this, size() - 1};
}

Variable Tape::constant(double value, double error) { return add({Op::constant, type, false, 0, 0, value, error}); }

Variable Tape::variable(const Bounded& x) {
  return x.node != 0 ? Variable{this, x.node} : constant(x.value.real(), error_of(x));
}

Variable Tape::record(Op op, Variable a, Variable b) {
  const double y = value_of(op, a.value(), b.value());
  const bool is_sum = op == Op::add || op == Op::subtract;
  const bool is_step = op == Op::sign || op == Op::floor_divide;
  const bool is_exact =
      is_step || (y == 0 && (op == Op::multiply ? is_zero(a) || is_zero(b) : is_zero(a) && (!is_sum || is_zero(b))));
  const double size = is_sum && std::isfinite(y) ? std::abs(a.value()) + std::abs(b.value()) : std::abs(y);
  double error = inherited_error(op, a, b, y) + (is_exact ? 0 : own_error(size, type));
  if (std::isnan(error + y - y)) error = unknown;
  return add({op, type, !is_step && (nodes_[a.node].varies || nodes_[b.node].varies), a.node, b.node, y, error});
}

Bounded Tape::settle(Bounded x, Variable formula) {
  const double error =
      x.leeway != Leeway::any ? error_of(x) : formula.error() + own_error(std::abs(x.value.real()), x.value.type);
  x.node = add({Op::cast, x.value.type, true, formula.node, 0, x.value.real(), error}).node;
  return x;
}

Bounded Tape::doubt(Bounded x, std::uint32_t node) {
  x.node = add({Op::select, x.value.type, true, node, 0, x.value.real(), unknown}).node;
  return x;
}

std::vector<bool> Tape::sources_of(std::uint32_t loss) const {
  std::vector<bool> sources(loss + 1);
  sources[loss] = true;
  for (std::uint32_t id = loss; id > 0; --id) {
    if (sources[id] && nodes_[id].varies) sources[nodes_[id].a] = sources[nodes_[id].b] = true;
  }
  return sources;
}

/// A backend works on whole arrays, so it also takes a zero back through the elements that the loss does not use.
void Tape::pull_back(Sweep& sweep, std::uint32_t id) {
  const Node node = nodes_[id];
  const Variable adjoint{this, sweep.adjoints[id]};
  if (node.op == Op::select && sweep.sources[id]) sweep.doubted = std::max(sweep.doubted, id);
  for (const bool by_second : {false, true}) {
    const std::uint32_t operand = by_second ? node.b : node.a;
    if (!nodes_[operand].varies) continue;
    type = node.type;
    Variable term = adjoint;
    if (node.op != Op::cast && node.op != Op::select && node.op != Op::add) {
      const Variable factor = slope(node.op, by_second, {this, node.a}, {this, node.b}, {this, id});
      term = adjoint * factor;
      if (is_zero(adjoint) && !is_known(factor)) {
        nodes_[term.node].value = 0;
        nodes_[term.node].error = keeps_zero(node.op) ? 0 : unknown;
      }
    }
    if (term.node == 0) continue;
    type = nodes_[operand].type;
    std::uint32_t& total = sweep.adjoints[operand];
    total = total == 0 && type == node.type ? term.node : (Variable{this, total} + term).node;
  }
}

Bounded Tape::derivative(std::uint32_t loss, std::uint32_t by) {
  if (!sweeps_.contains(loss)) {
    sweeps_[loss] = {sources_of(loss), std::vector<std::uint32_t>(loss + 1), loss};
    sweeps_[loss].adjoints[loss] = constant(1).node;
  }
  Sweep& sweep = sweeps_[loss];
  for (; sweep.next > by; --sweep.next) {
    if (nodes_[sweep.next].varies) pull_back(sweep, sweep.next);
  }
  const Variable total{this, sweep.adjoints[by]};
  const Scalar value = real(total.value() + 0.0, compute_type(nodes_[by].type));
  if (by < sweep.doubted) return doubt(anything(value), total.node);
  const double low = total.value() - total.error();
  return settle(between(value, low == 0 ? -0.0 : low, total.value() + total.error() + 0.0), total);
}

}  // namespace arrayjit::oracle
