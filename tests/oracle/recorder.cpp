#include "oracle/recorder.hpp"

#include <limits>
#include <set>

#include "core/types.hpp"

namespace arrayjit::oracle {
namespace {

using namespace language;

void find_gradients(const Program& program, ExprId id, std::set<ExprId>& seen, std::set<ArrayId>& arrays) {
  if (!seen.insert(id).second) return;
  for (const ExprId operand : program[id].operands) {
    if (program[id].op == Op::gradient) arrays.insert(program[operand].array());
    find_gradients(program, operand, seen, arrays);
  }
}

void find_gradients(const Program& program, const Block& block, std::set<ExprId>& seen, std::set<ArrayId>& arrays) {
  const auto search = [&](const auto&... parts) { (find_gradients(program, parts, seen, arrays), ...); };
  for (const Node& node : block) {
    if (const auto* loop = std::get_if<For>(&node)) search(loop->start, loop->end, loop->body);
    if (const auto* loop = std::get_if<While>(&node)) search(loop->condition, loop->body);
    if (const auto* branch = std::get_if<If>(&node)) search(branch->condition, branch->body, branch->otherwise);
    if (const auto* statement = std::get_if<Statement>(&node)) {
      search(statement->value, statement->guard.value_or(statement->value));
      for (const ExprId subscript : statement->subscripts) search(subscript);
    }
  }
}

bool any_varies(std::span<const Bounded> values) {
  return std::ranges::any_of(values, [](const Bounded& x) { return x.node != 0; });
}

struct ComplexVariable {
  Variable re;
  Variable im;
};

ComplexVariable apply(Op op, ComplexVariable a, ComplexVariable b) {
  switch (op) {
    case Op::negate: return {-a.re, -a.im};
    case Op::multiply: return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    case Op::divide: {
      const Variable norm = b.re * b.re + b.im * b.im;
      return apply(Op::multiply, a, {b.re / norm, -b.im / norm});
    }
    case Op::exp: return {apply(op, a.re) * apply(Op::cos, a.im), apply(op, a.re) * apply(Op::sin, a.im)};
    case Op::log: return {apply(op, apply(Op::hypot, a.re, a.im)), apply(Op::atan2, a.im, a.re)};
    case Op::sqrt: return apply(Op::power, a, {a.re.tape->constant(0.5), a.re.tape->constant(0)});
    case Op::power: return apply(Op::exp, apply(Op::multiply, b, apply(Op::log, a, a)), a);
    default: return {apply(op, a.re, b.re), apply(op, a.im, b.im)};
  }
}

}  // namespace

Recorder::Recorder(const Program& program) : program_(program) {
  std::set<ExprId> seen;
  std::set<ArrayId> arrays;
  for (const Routine& routine : program.routines) find_gradients(program, routine.body, seen, arrays);
  for (const ArrayId array : arrays) versions_[array] = {};
}

void Recorder::detach(ArrayId array, std::span<Bounded> elements) {
  for (Bounded& element : elements) element.node = 0;
  assign(array, elements);
}

void Recorder::assign(ArrayId array, std::span<Bounded> elements) {
  if (!versions_.contains(array)) return;
  for (Bounded& element : elements) element.node = tape_.variable(element).node;
  versions_[array].push_back(tape_.size());
  for (Bounded& element : elements) element = tape_.settle(element, tape_.variable(element));
}

Bounded Recorder::follow(Op op, std::span<const Bounded> operands, const Bounded& result) {
  constexpr std::array steps{Op::sign, Op::floor_divide, Op::floor, Op::ceil, Op::round, Op::trunc};
  if (!any_varies(operands) || !is_float(result.value.type) || std::ranges::count(steps, op) > 0) return result;
  tape_.type = result.value.type;
  const Variable a = tape_.variable(operands[0]);
  if (operands.size() == 1) return tape_.settle(result, op == Op::cast ? a : apply(op, a));
  const Variable b = tape_.variable(operands[1]);
  return tape_.settle(result, op == Op::fma ? a * b + tape_.variable(operands[2]) : apply(op, a, b));
}

Pair Recorder::follow(Op op, std::span<const Pair> operands, Pair result) {
  if (std::ranges::none_of(operands, any_varies)) return result;
  tape_.type = result[0].value.type;
  const auto variable = [&](const Pair& z) { return ComplexVariable{tape_.variable(z[0]), tape_.variable(z[1])}; };
  ComplexVariable formula = variable(operands[0]);
  for (const Pair& operand : operands.subspan(1)) formula = apply(op, formula, variable(operand));
  return {tape_.settle(result[0], formula.re), tape_.settle(result[1], formula.im)};
}

/// A product may be taken in polar form, where the rounding of an angle mixes the two parts.
Pair Recorder::fold(Op op, std::span<const Pair> terms, Pair result) {
  if (op == Op::add || op == Op::subtract) return follow(op, terms, result);
  const DType part = result[0].value.type;
  const double turn = std::ldexp(8.0 * static_cast<double>(terms.size()), 1 - Precision(part).digits);
  std::vector<Pair> turned(terms.begin(), terms.end());
  turned.push_back({Bounded{real(1, part)}, between(real(0, part), -turn, turn)});
  return follow(op, turned, result);
}

/// The terms, each times its share.
Variable Recorder::extreme(Op op, std::span<const Bounded> terms, Tie tie) {
  const double direction = op == Op::max ? 1 : -1;
  std::vector<Variable> variables;
  double best = -std::numeric_limits<double>::infinity();
  double least_best = best;
  bool has_nan = false;
  for (const Bounded& term : terms) {
    const Variable x = variables.emplace_back(tape_.variable(term));
    best = std::max(best, direction * x.value());
    least_best = std::max(least_best, direction * x.value() - x.error());
    has_nan = has_nan || std::isnan(x.value());
  }
  const auto wins = [&](Variable x) { return has_nan ? std::isnan(x.value()) : direction * x.value() == best; };
  const auto may_win = [&](Variable x) { return !(direction * x.value() + x.error() < least_best); };
  const auto winners = static_cast<double>(std::ranges::count_if(variables, wins));
  const bool is_certain = std::ranges::count_if(variables, may_win) == 1 ||
                          std::ranges::none_of(variables, [&](Variable x) { return may_win(x) && x.error() != 0; });
  Variable total = tape_.constant(0);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable x = variables[i];
    double share = wins(x) ? 1 / winners : 0;
    if (winners == 2 && (tie == Tie::first || tie == Tie::second)) share = (i == 0) == (tie == Tie::first) ? 1 : 0;
    const bool is_unbounded = has_nan || std::isinf(best) || std::isinf(x.error());
    const double error = is_unbounded ? std::numeric_limits<double>::infinity() : !is_certain && may_win(x) ? 1 : 0;
    total = total + tape_.constant(share, error) * x;
  }
  return total;
}

Bounded Recorder::fold(Op op, std::span<const Bounded> terms, const Bounded& result, Tie tie) {
  if (!any_varies(terms) || !is_float(result.value.type)) return result;
  tape_.type = result.value.type;
  if (op == Op::min || op == Op::max) return tape_.settle(result, extreme(op, terms, tie));
  if (op == Op::logaddexp) {
    const Variable shift = tape_.constant(result.value.real());
    Variable total = tape_.constant(0);
    for (const Bounded& term : terms) total = total + apply(Op::exp, tape_.variable(term) - shift);
    return tape_.settle(result, apply(Op::log, total) + shift);
  }
  Variable total = tape_.variable(terms[0]);
  for (const Bounded& term : terms.subspan(1)) total = apply(op, total, tape_.variable(term));
  return tape_.settle(result, total);
}

Bounded Recorder::depending_on(Leeway cause, const Bounded& value) {
  if (cause == Leeway::none) return value;
  const Bounded unbounded = anything(value.value);
  return versions_.empty() || !is_float(value.value.type) ? unbounded : tape_.doubt(unbounded, value.node);
}

Bounded Recorder::gradient(ArrayId loss, ArrayId array, std::size_t position) {
  const std::uint32_t node = versions_.at(loss).back();
  Request& request = requests_[{loss, array}];
  if (request.loss != node) {
    const std::vector<bool> sources = tape_.sources_of(node);
    const std::int64_t size = program_.arrays[array].elements();
    bool is_found = false;
    // If the loss happens to use no element, the latest value gives the zeros. One from an earlier round of training
    // is not meant, though the updates of other arrays lead to it.
    for (const std::uint32_t first : versions_.at(array)) {
      if (first > node) break;
      const bool is_used =
          first > request.loss && std::count(sources.begin() + first, sources.begin() + first + size, true) > 0;
      if (is_used || !is_found) request.first = first;
      is_found = is_found || is_used;
    }
    request.loss = node;
  }
  return tape_.derivative(node, request.first + static_cast<std::uint32_t>(position));
}

}  // namespace arrayjit::oracle
