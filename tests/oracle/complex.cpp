#include "oracle/complex.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/types.hpp"

namespace arrayjit::oracle {
namespace {

using language::Op;
using Number = std::complex<long double>;

constexpr long double unbounded = std::numeric_limits<long double>::infinity();

long double last_place(DType part) { return std::ldexp(1.0L, 1 - Precision(part).digits); }
long double largest(DType part) { return std::ldexp(1.0L, Precision(part).most_exponent); }

Disc disc_of(const Pair& z) {
  Disc disc{{z[0].value.real(), z[1].value.real()}};
  for (const Bounded& part : z) {
    const bool is_known = part.leeway != Leeway::any && std::isfinite(part.value.real());
    disc.radius += is_known ? static_cast<long double>(part.high()) - part.low() : unbounded;
  }
  return disc;
}

/// Grows the disc by so many units in the last place of its modulus.
Pair pair_of(Disc disc, long double ulps, DType part) {
  const long double reach = std::abs(disc.centre) + disc.radius;
  const long double radius =
      disc.radius + ulps * (reach * last_place(part) + std::ldexp(1.0L, Precision(part).least_exponent));
  const auto around = [&](long double centre) {
    const Scalar value = real(centre, part);
    return reach < largest(part) ? between(value, centre - radius, centre + radius) : anything(value);
  };
  return {around(disc.centre.real()), around(disc.centre.imag())};
}

Disc times(Disc a, Disc b) {
  return {a.centre * b.centre, a.radius * std::abs(b.centre) + b.radius * (std::abs(a.centre) + a.radius)};
}

Disc reciprocal(Disc z) {
  const long double least = std::abs(z.centre) - z.radius;
  return {1.0L / z.centre, least > 0 ? z.radius / least / least : unbounded};
}

Disc exponential(Disc z) { return {std::exp(z.centre), std::abs(std::exp(z.centre)) * std::expm1(z.radius)}; }

Disc logarithm(const Pair& z) {
  const Disc disc = disc_of(z);
  const long double least = std::abs(disc.centre) - disc.radius;
  const bool meets_cut = z[0].low() < 0 && std::signbit(z[1].low()) != std::signbit(z[1].high());
  return {std::log(disc.centre), least > 0 && !meets_cut ? disc.radius / least : unbounded};
}

}  // namespace

Pair operate_on_pairs(Op op, std::span<const Pair> operands) {
  constexpr long double ulps = 8;
  const Pair& first = operands.front();
  const DType part = first[0].value.type;
  const Disc a = disc_of(first);
  const Disc b = disc_of(operands.back());
  switch (op) {
    case Op::negate: return {operate(op, std::span(first).first(1)), operate(op, std::span(first).last(1))};
    case Op::add:
    case Op::subtract:
      return {operate(op, std::array{first[0], operands[1][0]}), operate(op, std::array{first[1], operands[1][1]})};
    case Op::multiply: return pair_of(times(a, b), ulps / 2, part);
    case Op::divide: return pair_of(times(a, reciprocal(b)), ulps, part);
    case Op::exp: return pair_of(exponential(a), ulps, part);
    case Op::log: return pair_of(logarithm(first), ulps, part);
    case Op::sqrt:
      return pair_of({std::sqrt(a.centre), exponential(times({0.5}, logarithm(first))).radius}, ulps, part);
    case Op::power: {
      const Pair exponent =
          operate_on_pairs(Op::multiply, std::array{operands[1], pair_of(logarithm(first), ulps, part)});
      return operate_on_pairs(Op::exp, {&exponent, 1});
    }
    default: throw std::logic_error("not an operation on complex numbers");
  }
}

PairAccumulator::PairAccumulator(language::Reducer reducer, DType part)
    : multiplies_(reducer == language::Reducer::prod),
      part_(part),
      so_far_{Number(multiplies_ ? 1 : 0)},
      growth_(multiplies_ ? 1 : 0) {}

void PairAccumulator::add(const Pair& term) {
  const Disc disc = disc_of(term);
  const long double modulus = std::abs(disc.centre);
  ++count_;
  if (multiplies_) {
    so_far_ = times(so_far_, disc);
    growth_ *= std::max(modulus + disc.radius, 1.0L);
    decay_ *= modulus == 0 ? 1 : std::min(modulus, 1.0L);
  } else {
    so_far_ = {so_far_.centre + disc.centre, so_far_.radius + disc.radius};
    growth_ += modulus + disc.radius;
  }
}

Pair PairAccumulator::result() const {
  constexpr long double longest_series = 64;
  const bool stays_in_range = growth_ < largest(part_) && decay_ * largest(part_) > 4;
  if (!stays_in_range) return pair_of({so_far_.centre, unbounded}, 0, part_);
  if (multiplies_) return pair_of(so_far_, 8 * (count_ + 1), part_);
  const long double rounding = std::min(count_, longest_series) * last_place(part_) * growth_;
  return pair_of({so_far_.centre, so_far_.radius + rounding}, 1, part_);
}

Array as_parts(const Array& array) {
  if (!is_complex(array.dtype())) return array;
  const auto dense = std::make_shared<const Array>(array.dense());
  Shape shape = array.shape();
  shape.push_back(2);
  return {part_type(array.dtype()), std::move(shape), {}, dense->data(), dense};
}

}  // namespace arrayjit::oracle
