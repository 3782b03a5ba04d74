#pragma once

#include <concepts>

#include "compiler/expressions.hpp"
#include "core/types.hpp"

/// Lets a transform write its formulas as they would be written in a program.
namespace arrayjit::compiler {

/// A float or a bool in a program. A C++ number that meets one takes its type.
class Real {
public:
  Real(Program& program, ExprId id) : program_(&program), id_(id) {}

  Program& program() const { return *program_; }
  ExprId id() const { return id_; }
  const Expr& expr() const { return (*program_)[id_]; }
  DType type() const { return expr().type; }

  bool is_constant() const { return expr().op == Op::constant && is_float(type()); }
  /// Whether it is that constant. The two zeros are equal.
  bool is(double number) const { return is_constant() && expr().real() == number; }

  /// A constant of the same type.
  Real like(double number) const { return {*program_, program_->real(number, type())}; }

private:
  Program* program_;
  ExprId id_;
};

template <typename T>
concept RealOrNumber = std::same_as<T, Real> || std::is_arithmetic_v<T>;

template <typename A, typename B>
concept RealOperands = RealOrNumber<A> && RealOrNumber<B> && (std::same_as<A, Real> || std::same_as<B, Real>);

/// These three do the arithmetic themselves if the operands are constants, or if one is a factor of 1.
Real apply(Op op, Real x);
Real apply(Op op, Real a, Real b);
Real cast(Real x, DType type);

inline Real apply(Op op, Real a, double b) { return apply(op, a, a.like(b)); }
inline Real apply(Op op, double a, Real b) { return apply(op, b.like(a), b); }

Real where(Real condition, Real yes, Real no);
inline Real where(Real condition, Real yes, double no) { return where(condition, yes, yes.like(no)); }
inline Real where(Real condition, double yes, Real no) { return where(condition, no.like(yes), no); }

inline Real operator-(Real x) { return apply(Op::negate, x); }
inline Real operator!(Real x) { return apply(Op::logical_not, x); }
inline Real operator&&(Real a, Real b) { return apply(Op::logical_and, a, b); }
inline Real operator||(Real a, Real b) { return apply(Op::logical_or, a, b); }

// clang-format off
template <typename A, typename B> requires RealOperands<A, B> Real operator+(A a, B b) { return apply(Op::add, a, b); }
template <typename A, typename B> requires RealOperands<A, B> Real operator-(A a, B b) { return apply(Op::subtract, a, b); }
template <typename A, typename B> requires RealOperands<A, B> Real operator*(A a, B b) { return apply(Op::multiply, a, b); }
template <typename A, typename B> requires RealOperands<A, B> Real operator/(A a, B b) { return apply(Op::divide, a, b); }
template <typename A, typename B> requires RealOperands<A, B> Real operator<(A a, B b) { return apply(Op::less, a, b); }
template <typename A, typename B> requires RealOperands<A, B> Real operator>(A a, B b) { return apply(Op::less, b, a); }
template <typename A, typename B> requires RealOperands<A, B> Real equal(A a, B b) { return apply(Op::equal, a, b); }
// clang-format on

inline Real abs(Real x) { return apply(Op::abs, x); }
inline Real sqrt(Real x) { return apply(Op::sqrt, x); }
inline Real exp(Real x) { return apply(Op::exp, x); }
inline Real log(Real x) { return apply(Op::log, x); }
inline Real sin(Real x) { return apply(Op::sin, x); }
inline Real cos(Real x) { return apply(Op::cos, x); }
inline Real max(Real a, Real b) { return apply(Op::max, a, b); }
inline Real min(Real a, Real b) { return apply(Op::min, a, b); }

/// What has one value and is differentiated as another.
ExprId surrogate(Program& program, ExprId value, ExprId model);

}  // namespace arrayjit::compiler
