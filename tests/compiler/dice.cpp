#include "compiler/dice.hpp"

#include <cmath>
#include <limits>

#include "core/types.hpp"
#include "oracle/bounds.hpp"

namespace arrayjit::testing {
namespace {

using oracle::Scalar;

constexpr long double infinity = std::numeric_limits<long double>::infinity();
constexpr long double not_a_number = std::numeric_limits<long double>::quiet_NaN();

/// A value at which some operation or cast changes its behaviour.
Scalar special_value(Dice& dice, DType type) {
  if (!is_float(type)) {
    const std::uint64_t top = std::uint64_t{1} << (8 * size_of(type) - 1);
    const auto edge = dice.one_of<std::uint64_t>({0, top, top, std::uint64_t{1} << dice.below(64)});
    return oracle::integer(edge + dice.below(3) - 1, type);
  }
  const oracle::Precision precision(type);
  const long double last_place = std::ldexp(1.0L, -precision.digits);
  const long double edge = std::ldexp(1.0L, dice.one_of({-1, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64}));
  const auto size = dice.one_of<long double>({0, 0, infinity, infinity, not_a_number, not_a_number, edge, edge - 0.5,
                                              edge * (1 - last_place), std::ldexp(1.0L, precision.least_exponent),
                                              std::ldexp(1 - last_place, precision.most_exponent + 1)});
  return oracle::real(dice.one_in(2) ? size : -size, type);
}

template <typename Element>
Array filled(DType type, const Shape& shape, const Element& element) {
  Array array(type, shape);
  void* const data = array.writable_data();
  for (std::int64_t i = 0, size = array.size(); i < size; ++i) oracle::store(data, i, oracle::cast(element(), type));
  return array;
}

}  // namespace

Array Dice::array(DType type, const Shape& shape, std::int64_t low, std::int64_t end) {
  return filled(type, shape, [&] { return oracle::integer(low + below(end - low), DType::i64); });
}

Array Dice::array(DType type, const Shape& shape, Flavour flavour) {
  if (is_complex(type)) {
    Shape with_parts = shape;
    with_parts.push_back(2);
    const auto parts = std::make_shared<Array>(array(part_type(type), with_parts, flavour));
    return {type, shape, {}, parts->writable_data(), parts};
  }
  if (type == DType::boolean) return array(type, shape, 0, 2);
  if (flavour == Flavour::wild) {
    return filled(type, shape, [&] {
      const std::uint64_t bits = random_();
      return one_in(3) ? special_value(*this, type) : oracle::load(&bits, type, 0);
    });
  }
  if (flavour == Flavour::whole || !is_float(type)) {
    const std::int64_t most = flavour == Flavour::noise ? 1000 : 3;
    return array(type, shape, is_unsigned_integer(type) ? 0 : -most, most + 1);
  }
  const std::int64_t steps = flavour == Flavour::quarters ? 4 : std::int64_t{1} << 56;
  return filled(type, shape, [&] {
    return oracle::real(static_cast<long double>(below(6 * steps + 1) - 3 * steps) / steps, DType::f64);
  });
}

void Dice::sprinkle(const Array& array) {
  const DType type = part_type(array.dtype());
  for (std::int64_t left = std::min<std::int64_t>(array.size() / 8, 1 + below(6)); left > 0; --left) {
    const std::int64_t position = one_in(8) ? array.size() - 1 : below(array.size());
    const bool spoils = is_float(type) && one_in(2);
    const Scalar value =
        spoils ? oracle::real(one_of({infinity, -infinity, not_a_number}), type) : special_value(*this, type);
    oracle::store(array.writable_data(), position, value);
  }
}

}  // namespace arrayjit::testing
