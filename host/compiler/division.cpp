#include "compiler/division.hpp"

namespace arrayjit::compiler {

std::optional<std::int64_t> divisor_of(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  if ((expr.op != Op::floor_divide && expr.op != Op::modulo) || expr.type != DType::i64) return std::nullopt;
  const Expr& divisor = program[expr.operands[1]];
  const bool may_wrap = range_of(program, affine_form(program, expr.operands[0])) == language::Interval{};
  return divisor.op == Op::constant && divisor.integer() > 0 && !may_wrap ? std::optional(divisor.integer())
                                                                          : std::nullopt;
}

std::pair<language::Affine, language::Affine> divided(const language::Affine& sum, std::int64_t divisor) {
  language::Affine whole{{}, sum.constant / divisor - (sum.constant % divisor < 0 ? 1 : 0)};
  for (const auto& [atom, coefficient] : sum.terms) {
    if (coefficient % divisor == 0) whole.terms[atom] = coefficient / divisor;
  }
  language::Affine rest = sum;
  rest.add(whole, -divisor);
  return {whole, rest};
}

ExprId without_division(Program& program, ExprId id) {
  const auto divisor = divisor_of(program, id);
  if (!divisor) return id;
  const language::Affine written = affine_form(program, program[id].operands[0]);
  language::Affine sum = written;
  for (const auto& [atom, coefficient] : written.terms) {
    if (program[atom].op != Op::modulo || divisor_of(program, atom) != divisor) continue;
    // A remainder is its dividend less a multiple, and that dividend may cancel.
    sum.add({{{atom, -1}, {program.apply(Op::floor_divide, program[atom].operands), -*divisor}}}, coefficient);
    sum.add(affine_form(program, program[atom].operands[0]), coefficient);
  }
  const auto [whole, rest] = divided(sum, *divisor);
  if (!range_of(program, rest).within({0, *divisor - 1})) return id;
  return expression_of(program, program[id].op == Op::modulo ? rest : whole);
}

}  // namespace arrayjit::compiler
