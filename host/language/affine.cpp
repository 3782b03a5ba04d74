#include "language/affine.hpp"

#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

std::int64_t wrapping_multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b) +
                                   static_cast<std::uint64_t>(c));
}

}  // namespace

void Affine::add(const Affine& other, std::int64_t scale) {
  constant = wrapping_multiply_add(other.constant, scale, constant);
  for (const auto& [atom, coefficient] : other.terms) {
    std::int64_t& sum = terms[atom];
    sum = wrapping_multiply_add(coefficient, scale, sum);
    if (sum == 0) terms.erase(atom);
  }
}

Affine affine_form(const Program& program, ExprId expr) {
  const Expr& node = program[expr];
  const auto operand = [&](std::size_t i) { return affine_form(program, node.operands[i]); };
  const auto is_constant = [&](std::size_t i) { return program[node.operands[i]].op == Op::constant; };
  Affine form;
  if (node.op == Op::constant) {
    form.constant = node.integer();
  } else if (node.op == Op::negate) {
    form.add(operand(0), -1);
  } else if (node.op == Op::add || node.op == Op::subtract) {
    form = operand(0);
    form.add(operand(1), node.op == Op::add ? 1 : -1);
  } else if (node.op == Op::multiply && (is_constant(0) || is_constant(1))) {
    const std::size_t scale = is_constant(0) ? 0 : 1;
    form.add(operand(1 - scale), program[node.operands[scale]].integer());
  } else {
    form.terms[expr] = 1;
  }
  return form;
}

Interval range_of(const Program& program, const Affine& form) {
  Interval sum{form.constant, form.constant};
  for (const auto& [atom, coefficient] : form.terms) {
    sum = sum + program.range(atom) * Interval{coefficient, coefficient};
  }
  return sum;
}

std::optional<std::int64_t> step_along(const Program& program, const Affine& form, IndexId index) {
  std::int64_t step = 0;
  for (const auto& [atom, coefficient] : form.terms) {
    if (!program.depends_on(atom, index)) continue;
    if (program[atom].op != Op::index) return std::nullopt;
    step = coefficient;
  }
  return step >= -max_array_bytes && step <= max_array_bytes ? std::optional(step) : std::nullopt;
}

}  // namespace arrayjit::language
