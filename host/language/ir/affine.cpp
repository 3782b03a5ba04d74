#include "language/ir/affine.hpp"

#include "language/limits.hpp"

namespace arrayjit::language {
namespace {

std::int64_t wrapping_multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b) +
                                   static_cast<std::uint64_t>(c));
}

using Terms = decltype(Affine::terms);

void add_term(Terms& terms, ExprId atom, std::int64_t coefficient, std::int64_t scale) {
  std::int64_t& sum = terms[atom];
  sum = wrapping_multiply_add(coefficient, scale, sum);
  if (sum == 0) terms.erase(atom);
}

}  // namespace

void Affine::add(const Affine& other, std::int64_t scale) {
  constant = wrapping_multiply_add(other.constant, scale, constant);
  for (const auto& [atom, coefficient] : other.terms) add_term(terms, atom, coefficient, scale);
}

Affine affine_form(const Program& program, ExprId expr) {
  if (program[expr].op == Op::index) return {{{expr, 1}}};
  Affine form;
  // Operands are older than their users, so taking the newest first opens each part once, however often it is shared.
  Terms pending = {{expr, 1}};
  while (!pending.empty()) {
    const auto newest = pending.extract(std::prev(pending.end()));
    const Expr& node = program[newest.key()];
    const std::int64_t scale = newest.mapped();
    const auto open = [&](std::size_t i, std::int64_t times) { add_term(pending, node.operands[i], times, scale); };
    const auto is_constant = [&](std::size_t i) { return program[node.operands[i]].op == Op::constant; };
    if (node.op == Op::constant) {
      form.constant = wrapping_multiply_add(node.integer(), scale, form.constant);
    } else if (node.op == Op::negate) {
      open(0, -1);
    } else if (node.op == Op::add || node.op == Op::subtract) {
      open(0, 1);
      open(1, node.op == Op::add ? 1 : -1);
    } else if (node.op == Op::multiply && (is_constant(0) || is_constant(1))) {
      const std::size_t constant = is_constant(0) ? 0 : 1;
      open(1 - constant, program[node.operands[constant]].integer());
    } else {
      form.terms[newest.key()] = scale;
    }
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
