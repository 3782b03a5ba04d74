#include "compiler/transform/real.hpp"

#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

bool is_float_constant(Real x) { return x.expr().op == Op::constant && is_float(x.type()); }

}  // namespace

Real apply(Op op, Real x) {
  if (op == Op::negate && is_float_constant(x)) return x.like(-x.expr().real());
  if (op == Op::negate && x.expr().op == Op::negate) return {x.program(), x.expr().operands[0]};
  return {x.program(), x.program().apply(op, {x.id()})};
}

Real apply(Op op, Real a, Real b) {
  if (op == Op::multiply && (a.is(1) || b.is(1))) return a.is(1) ? b : a;
  if (is_float_constant(a) && is_float_constant(b)) {
    if (op == Op::add) return a.like(a.expr().real() + b.expr().real());
    if (op == Op::subtract) return a.like(a.expr().real() - b.expr().real());
    if (op == Op::multiply) return a.like(a.expr().real() * b.expr().real());
    if (op == Op::divide) return a.like(a.expr().real() / b.expr().real());
  }
  return {a.program(), a.program().apply(op, {a.id(), b.id()})};
}

Real cast(Real x, DType type) {
  Program& program = x.program();
  const bool folds = is_float_constant(x) && (type == DType::f32 || type == DType::f64);
  return {program, folds ? program.real(x.expr().real(), type) : program.cast(x.id(), type)};
}

Real where(Real condition, Real yes, Real no) {
  if (yes.id() == no.id() && is_float_constant(yes)) return yes;
  return {yes.program(), yes.program().apply(Op::select, {condition.id(), yes.id(), no.id()})};
}

}  // namespace arrayjit::compiler
