#include "oracle/accumulator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/types.hpp"

namespace arrayjit::oracle {
namespace {

using language::Op;
using language::Reducer;

/// A finite number other than zero, as an odd one times a power of two.
struct OddMultiple {
  explicit OddMultiple(double x) {
    constexpr int digits = std::numeric_limits<double>::digits;
    const auto whole = static_cast<std::uint64_t>(std::frexp(std::abs(x), &exponent) * (std::uint64_t{1} << digits));
    odd = whole >> std::countr_zero(whole);
    exponent += std::countr_zero(whole) - digits;
  }

  std::uint64_t odd;
  int exponent = 0;
};

bool is_ordinary(double x) { return x != 0 && std::isfinite(x); }

/// The binary digits that a factor adds to a product.
double digits_of(const Bounded& x) {
  if (x.low() != x.high()) return std::numeric_limits<double>::infinity();
  return is_ordinary(x.low()) ? std::log2(static_cast<double>(OddMultiple(x.low()).odd)) : 0;
}

Bounded operate(Op op, const Bounded& a, const Bounded& b) { return oracle::operate(op, std::array{a, b}); }

}  // namespace

Accumulator::Accumulator(Reducer reducer, DType type)
    : reducer_(reducer), type_(type), position_{integer(0, DType::i64)}, precise_(reducer == Reducer::prod ? 1 : -0.0) {
  const bool seeks_greatest = reducer == Reducer::max || reducer == Reducer::argmax;
  const long double farthest = std::numeric_limits<double>::infinity() * (seeks_greatest ? -1 : 1);
  const Scalar start = real(reducer == Reducer::sum || reducer == Reducer::prod ? precise_ : farthest, DType::f64);
  so_far_ = {reducer == Reducer::prod && is_float(type) ? start : cast(start, type)};
  if (reducer == Reducer::logsumexp) precise_ = low_ = high_ = -std::numeric_limits<long double>::infinity();
}

void Accumulator::add(const Bounded& term) {
  has_nan_ = has_nan_ || term.is_nan();
  if (reducer_ == Reducer::argmax || reducer_ == Reducer::argmin) {
    add_to_search(term);
  } else if (reducer_ == Reducer::max || reducer_ == Reducer::min) {
    so_far_ = operate(reducer_ == Reducer::max ? Op::max : Op::min, so_far_, term);
  } else if (reducer_ == Reducer::logsumexp) {
    add_to_logsumexp(term);
  } else if (!is_float(type_)) {
    so_far_ = operate(reducer_ == Reducer::sum ? Op::add : Op::multiply, so_far_, term);
  } else if (reducer_ == Reducer::sum) {
    add_to_float_sum(as_addend(term));
  } else {
    add_to_float_product(term);
  }
  // A reduction of one term is that term, so it may yet be fused with an add.
  so_far_.is_rounded_product = count_++ == 0 && term.is_rounded_product;
}

void Accumulator::add_to_float_sum(const Bounded& term) {
  precise_ += term.value.real();
  low_ += term.low();
  high_ += term.high();
  leeway_ = std::max(leeway_, term.leeway == Leeway::some && term.least == term.most ? Leeway::none : term.leeway);
  const double size = std::max(std::abs(term.low()), std::abs(term.high()));
  if (!is_ordinary(size)) return;
  magnitude_ += size;
  grain_ = std::min(grain_, OddMultiple(size).exponent);
}

void Accumulator::add_to_float_product(const Bounded& term) {
  precise_ *= term.value.real();
  so_far_ = operate(Op::multiply, so_far_, cast(term, DType::f64));
  digits_ += digits_of(term);
  if (!is_ordinary(term.value.real())) return;
  const double size = std::log2(std::abs(term.value.real()));
  (size > 0 ? growth_ : decay_) += size;
}

void Accumulator::add_to_logsumexp(const Bounded& term) {
  precise_ = log_add_exp<long double>(precise_, term.value.real());
  low_ = log_add_exp<long double>(low_, term.low());
  high_ = log_add_exp<long double>(high_, term.high());
  leeway_ = std::max(leeway_, term.leeway);
}

/// The first extreme wins, or the first NaN.
void Accumulator::add_to_search(const Bounded& term) {
  const auto is_nan = [](const Bounded& x) { return std::isnan(exact_value(x.value)); };
  const bool seeks_greatest = reducer_ == Reducer::argmax;
  const Bounded wins = seeks_greatest ? operate(Op::less, so_far_, term) : operate(Op::less, term, so_far_);
  if (so_far_.is_nan()) return;
  if (!is_nan(so_far_) && (is_nan(term) || wins.value.bits != 0)) position_ = {integer(count_, DType::i64)};
  if (wins.leeway != Leeway::none) position_.leeway = Leeway::any;
  so_far_ = operate(seeks_greatest ? Op::max : Op::min, so_far_, term);
}

Bounded Accumulator::result() const {
  if (reducer_ == Reducer::argmax || reducer_ == Reducer::argmin) return position_;
  if (!is_float(type_)) return so_far_;
  if (has_nan_) return {real(std::nan(""), type_)};
  if (reducer_ == Reducer::max || reducer_ == Reducer::min) return so_far_;
  if (reducer_ == Reducer::logsumexp) return logsumexp();
  Bounded total = reducer_ == Reducer::sum ? float_sum() : float_product();
  total.is_rounded_product = so_far_.is_rounded_product || (reducer_ == Reducer::prod && total.leeway == Leeway::some);
  return total;
}

Bounded Accumulator::float_sum() const {
  const Scalar value = real(precise_, type_);
  const Precision precision(type_);
  if (leeway_ == Leeway::any || magnitude_ >= std::ldexp(1.0L, precision.most_exponent)) return anything(value);
  if (!std::isfinite(precise_)) return {value};
  const bool never_rounds = leeway_ == Leeway::none && grain_ >= precision.least_exponent &&
                            std::ldexp(magnitude_, -grain_) <= std::ldexp(1.0L, precision.digits);
  if (never_rounds) return between(value, low_, high_);
  // Higham, "Accuracy and Stability of Numerical Algorithms", section 4.2.
  const long double share = std::ldexp(static_cast<long double>(count_), -precision.digits);
  if (share >= 0.5) return anything(value);
  const long double error = magnitude_ * share / (1 - share) + count_ * std::ldexp(1.0L, precision.least_exponent);
  return between(value, low_ - error, high_ + error);
}

Bounded Accumulator::float_product() const {
  const Scalar value = real(precise_, type_);
  const Precision precision(type_);
  const bool leaves_range = growth_ >= precision.most_exponent || decay_ <= precision.least_exponent + precision.digits;
  if (leaves_range || so_far_.leeway == Leeway::any) return anything(value);
  if (!std::isfinite(precise_)) return {value};
  const Bounded product = between(value, so_far_.low(), so_far_.high());
  if (digits_ < precision.digits || (product.low() == 0 && product.high() == 0)) return product;
  const auto roundings = static_cast<double>(2 * count_);  // A backend's, and those of `so_far_`.
  return roundings < std::ldexp(1.0, precision.digits - 2) ? widened(product, roundings) : anything(value);
}

/// Each term may cost a `logaddexp`, whose error is in the last place of 1 or of its result.
Bounded Accumulator::logsumexp() const {
  const Scalar value = real(precise_, type_);
  if (leeway_ == Leeway::any) return anything(value);
  if (!std::isfinite(precise_)) return {value};
  const long double size = std::max({1.0L, std::abs(low_), std::abs(high_)});
  const long double error = std::ldexp(size * 4 * (count_ + 1), 1 - Precision(type_).digits);
  return between(value, low_ - error, high_ + error);
}

Bounded with_running_means(const Bounded& sum, double count) {
  // A mean is off by up to `count` roundings of the terms' range, which is at most twice the root of the sum.
  return widened(sum, 4 * count * std::sqrt(count));
}

Bounded as_factor(const Bounded& divisor) {
  const Bounded reciprocal = operate(Op::divide, {real(1, divisor.value.type)}, divisor);
  if (is_ordinary(divisor.value.real()) && !is_ordinary(reciprocal.value.real())) return anything(reciprocal.value);
  return digits_of(divisor) == 0 ? reciprocal : widened(reciprocal, 2);
}

bool is_tame(double factor, std::size_t count, DType type) {
  const Precision precision(type);
  const int most_exponent = (precision.most_exponent - precision.digits) / static_cast<int>(count);
  return factor == 0 || (std::isfinite(factor) && std::abs(std::ilogb(factor)) < most_exponent);
}

Bounded regrouped(const Bounded& term, std::span<const Bounded> factors) {
  const bool has_f32 = std::ranges::any_of(factors, [](const Bounded& x) { return x.value.type == DType::f32; });
  const DType type = has_f32 ? DType::f32 : term.value.type;
  const Precision precision(type);
  const auto count = static_cast<int>(factors.size());
  double digits = 0;
  bool are_tame = true;
  for (const Bounded& factor : factors) {
    if (factor.is_nan()) return term;
    are_tame = are_tame && is_tame(factor.value.real(), factors.size(), type);
    digits += digits_of(factor);
  }
  if (!are_tame) return anything(term.value);
  return digits < precision.digits
             ? term
             : widened(term, std::ldexp(2 * count, Precision(term.value.type).digits - precision.digits));
}

}  // namespace arrayjit::oracle
