#include "compiler/transform/real.hpp"

namespace arrayjit::compiler {

Real apply(Op op, Real x) {
  if (op == Op::negate && x.is_constant()) return x.like(-x.expr().real());
  if (op == Op::negate && x.expr().op == Op::negate) return {x.program(), x.expr().operands[0]};
  return {x.program(), x.program().apply(op, {x.id()})};
}

Real apply(Op op, Real a, Real b) {
  if (op == Op::multiply && (a.is(1) || b.is(1))) return a.is(1) ? b : a;
  if (a.is_constant() && b.is_constant()) {
    if (op == Op::add) return a.like(a.expr().real() + b.expr().real());
    if (op == Op::subtract) return a.like(a.expr().real() - b.expr().real());
    if (op == Op::multiply) return a.like(a.expr().real() * b.expr().real());
    if (op == Op::divide) return a.like(a.expr().real() / b.expr().real());
  }
  return {a.program(), a.program().apply(op, {a.id(), b.id()})};
}

Real cast(Real x, DType type) {
  Program& program = x.program();
  const bool folds = x.is_constant() && (type == DType::f32 || type == DType::f64);
  return {program, folds ? program.real(x.expr().real(), type) : program.cast(x.id(), type)};
}

Real where(Real condition, Real yes, Real no) {
  if (yes.id() == no.id() && yes.is_constant()) return yes;
  return {yes.program(), yes.program().apply(Op::select, {condition.id(), yes.id(), no.id()})};
}

ExprId surrogate(Program& program, ExprId value, ExprId model) {
  return is_float(program[value].type) ? program.add({Op::surrogate, program[value].type, {value, model}}) : value;
}

}  // namespace arrayjit::compiler
