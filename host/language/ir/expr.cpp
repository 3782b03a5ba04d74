#include "language/ir/expr.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace arrayjit::language {
namespace {

/// Each at the position of its value.
constexpr auto op_traits = std::to_array<OpTraits>({
    {Op::constant, "constant", OpKind::structure},
    {Op::index, "index", OpKind::structure},
    {Op::run_index, "run_index", OpKind::structure},
    {Op::counter, "counter", OpKind::structure},
    {Op::load, "load", OpKind::structure},
    {Op::previous, "previous", OpKind::structure},
    {Op::checked, "checked", OpKind::structure},
    {Op::after, "after", OpKind::structure},
    {Op::reduce, "reduce", OpKind::structure},
    {Op::sort, "sort", OpKind::structure},
    {Op::argsort, "argsort", OpKind::structure},
    {Op::gradient, "grad", OpKind::structure},
    {Op::surrogate, "surrogate", OpKind::structure},
    {Op::compensated_add, "compensated_add", OpKind::structure},
    {Op::match, "match", OpKind::structure},
    {Op::scan, "scan", OpKind::structure},
    {Op::bitcast, "bitcast", OpKind::cast},
    {Op::cast, "cast", OpKind::cast},
    {Op::select, "where", OpKind::select, 3},
    {Op::logical_and, "and", OpKind::logic, 2},
    {Op::logical_or, "or", OpKind::logic, 2},
    {Op::logical_not, "not", OpKind::logic, 1},
    {Op::less, "<", OpKind::comparison, 2},
    {Op::less_equal, "<=", OpKind::comparison, 2},
    {Op::equal, "==", OpKind::comparison, 2},
    {Op::not_equal, "!=", OpKind::comparison, 2},
    {Op::negate, "-", OpKind::arithmetic, 1},
    {Op::abs, "abs", OpKind::arithmetic, 1},
    {Op::sign, "sign", OpKind::arithmetic, 1},
    {Op::add, "+", OpKind::arithmetic, 2},
    {Op::subtract, "-", OpKind::arithmetic, 2},
    {Op::multiply, "*", OpKind::arithmetic, 2},
    {Op::floor_divide, "//", OpKind::arithmetic, 2},
    {Op::modulo, "%", OpKind::arithmetic, 2},
    {Op::power, "**", OpKind::arithmetic, 2},
    {Op::min, "min", OpKind::arithmetic, 2},
    {Op::max, "max", OpKind::arithmetic, 2},
    {Op::bit_and, "&", OpKind::bits, 2},
    {Op::bit_or, "|", OpKind::bits, 2},
    {Op::bit_xor, "^", OpKind::bits, 2},
    {Op::bit_not, "~", OpKind::bits, 1},
    {Op::shift_left, "<<", OpKind::bits, 2},
    {Op::shift_right, ">>", OpKind::bits, 2},
    {Op::popcount, "popcount", OpKind::bits, 1},
    {Op::divide, "/", OpKind::real, 2},
    {Op::fma, "fma", OpKind::real, 3},
    {Op::sqrt, "sqrt", OpKind::real, 1},
    {Op::floor, "floor", OpKind::real, 1},
    {Op::ceil, "ceil", OpKind::real, 1},
    {Op::round, "round", OpKind::real, 1},
    {Op::trunc, "trunc", OpKind::real, 1},
    {Op::exp, "exp", OpKind::real, 1},
    {Op::exp2, "exp2", OpKind::real, 1},
    {Op::expm1, "expm1", OpKind::real, 1},
    {Op::log, "log", OpKind::real, 1},
    {Op::log2, "log2", OpKind::real, 1},
    {Op::log1p, "log1p", OpKind::real, 1},
    {Op::sin, "sin", OpKind::real, 1},
    {Op::cos, "cos", OpKind::real, 1},
    {Op::tan, "tan", OpKind::real, 1},
    {Op::atan2, "atan2", OpKind::real, 2},
    {Op::tanh, "tanh", OpKind::real, 1},
    {Op::erf, "erf", OpKind::real, 1},
    {Op::sigmoid, "sigmoid", OpKind::real, 1},
    {Op::asin, "asin", OpKind::real, 1},
    {Op::acos, "acos", OpKind::real, 1},
    {Op::atan, "atan", OpKind::real, 1},
    {Op::sinh, "sinh", OpKind::real, 1},
    {Op::cosh, "cosh", OpKind::real, 1},
    {Op::asinh, "asinh", OpKind::real, 1},
    {Op::acosh, "acosh", OpKind::real, 1},
    {Op::atanh, "atanh", OpKind::real, 1},
    {Op::log10, "log10", OpKind::real, 1},
    {Op::cbrt, "cbrt", OpKind::real, 1},
    {Op::hypot, "hypot", OpKind::real, 2},
    {Op::erfc, "erfc", OpKind::real, 1},
    {Op::lgamma, "lgamma", OpKind::real, 1},
    {Op::softplus, "softplus", OpKind::real, 1},
    {Op::logaddexp, "logaddexp", OpKind::real, 2},
    {Op::copysign, "copysign", OpKind::real, 2},
    {Op::complex, "complex", OpKind::parts, 2},
    {Op::real, "real", OpKind::parts, 1},
    {Op::imag, "imag", OpKind::parts, 1},
    {Op::uniform, "uniform", OpKind::random, 2},
    {Op::normal, "normal", OpKind::random, 2},
});
static_assert(std::all_of(op_traits.begin(), op_traits.end(),
                          [](const OpTraits& row) { return &op_traits.at(static_cast<std::size_t>(row.op)) == &row; }));

}  // namespace

std::span<const OpTraits> operations() { return op_traits; }

const OpTraits& traits_of(Op op) { return op_traits.at(static_cast<std::size_t>(op)); }

bool takes_complex(Op op) {
  constexpr std::array defined{Op::select, Op::equal, Op::not_equal, Op::negate, Op::add, Op::subtract, Op::multiply,
                               Op::divide, Op::power, Op::sqrt,      Op::exp,    Op::log, Op::real,     Op::imag};
  return std::ranges::count(defined, op) > 0;
}

std::string_view name_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum: return "sum";
    case Reducer::prod: return "prod";
    case Reducer::max: return "max";
    case Reducer::min: return "min";
    case Reducer::argmax: return "argmax";
    case Reducer::argmin: return "argmin";
    case Reducer::logsumexp: return "logsumexp";
  }
  throw std::logic_error("not a reducer");
}

}  // namespace arrayjit::language
