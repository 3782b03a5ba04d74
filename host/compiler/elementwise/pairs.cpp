#include "compiler/elementwise/pairs.hpp"

#include <cmath>

namespace arrayjit::compiler {

using ir::Value;

namespace {

/// Veltkamp's split into halves whose products are exact.
Pair split_bits(Value x) {
  const Value spread = x * (std::ldexp(1, format_of(x).fraction_bits / 2 + 1) + 1);
  const Value high = spread - (spread - x);
  return {high, x - high};
}

}  // namespace

Pair exact_sum(Value large, Value small) {
  const Value sum = large + small;
  return {sum, (large - sum) + small};
}

Pair exact_product(Value a, Value b, const Target& target) {
  const Value product = a * b;
  if (target.fast_fma) return {product, fma(a, b, -product)};
  const Pair x = split_bits(a);
  const Pair y = split_bits(b);
  Value error = -product;
  for (const Value left : {x.high, x.low}) {
    for (const Value right : {y.high, y.low}) error = error + left * right;
  }
  return {product, error};
}

Pair pair_sum(const Pair& large, const Pair& small) {
  const auto [high, low] = exact_sum(large.high, small.high);
  return {high, low + (large.low + small.low)};
}

Pair pair_product(const Pair& a, const Pair& b, const Target& target) {
  const auto [high, low] = exact_product(a.high, b.high, target);
  return {high, mul_add(a.high, b.low, mul_add(a.low, b.high, low, target), target)};
}

}  // namespace arrayjit::compiler
