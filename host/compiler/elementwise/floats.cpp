#include "compiler/elementwise/floats.hpp"

#include <stdexcept>

namespace arrayjit::compiler {

using ir::Value;

namespace {

Value reinterpret(Value x, DType narrow, DType wide) {
  return bitcast(x, size_of(x.type().element) == size_of(wide) ? wide : narrow);
}

}  // namespace

FloatFormat format_of(DType type) {
  switch (type) {
    case DType::f8e4m3: return {.exponent_bits = 4, .fraction_bits = 3, .has_infinity = false};
    case DType::f8e5m2: return {.exponent_bits = 5, .fraction_bits = 2};
    case DType::f16: return {.exponent_bits = 5, .fraction_bits = 10};
    case DType::bf16: return {.exponent_bits = 8, .fraction_bits = 7};
    case DType::f32: return {.exponent_bits = 8, .fraction_bits = 23};
    case DType::f64: return {.exponent_bits = 11, .fraction_bits = 52};
    default: throw std::logic_error("only floats have a format");
  }
}

FloatFormat format_of(Value x) { return format_of(x.type().element); }

Value as_unsigned(Value x) { return reinterpret(x, DType::u32, DType::u64); }
Value as_signed(Value x) { return reinterpret(x, DType::i32, DType::i64); }
Value as_float(Value bits) { return reinterpret(bits, DType::f32, DType::f64); }

Value real_like(Value model, double number) { return model.builder().real(model.type(), number); }

Value is_nan(Value x) { return not_equal(x, x); }

Value magnitude(Value x) { return as_float(as_unsigned(x) & ~format_of(x).sign_bit()); }

Value flip_sign(Value x, Value source) {
  return as_float(as_unsigned(x) ^ (as_unsigned(source) & format_of(x).sign_bit()));
}

Value clamp(Value x, double low, double high) { return ir::min(high, ir::max(low, x)); }

Value mul_add(ir::Operand a, ir::Operand b, ir::Operand c, const Target& target) {
  return target.fast_fma ? ir::fma(a, b, c) : a * b + c;
}

Value polynomial(Value x, const Table& coefficients, const Target& target) {
  const std::span<const double> terms = coefficients(x);
  Value sum = real_like(x, terms.back());
  for (std::size_t power = terms.size() - 1; power-- > 0;) sum = mul_add(sum, x, terms[power], target);
  return sum;
}

Value odd_polynomial(Value x, const Table& tail, const Target& target) {
  const Value z = x * x;
  return mul_add(polynomial(z, tail, target) * z, x, x, target);
}

std::vector<Value> patch_rare(Value condition, const std::vector<Value>& usual,
                              const std::function<std::vector<Value>()>& rare) {
  ir::Builder& builder = condition.builder();
  std::vector<Value> results = usual;
  for (Value& result : results) result = builder.variable(result);
  builder.branch(any(condition), [&] {
    const std::vector<Value> patches = rare();
    for (std::size_t i = 0; i < results.size(); ++i) builder.set(results[i], select(condition, patches[i], usual[i]));
  });
  for (Value& result : results) result = builder.get(result);
  return results;
}

Value patch_rare(Value condition, Value usual, const std::function<Value()>& rare) {
  return patch_rare(condition, std::vector{usual}, [&] { return std::vector{rare()}; }).front();
}

Value call_by_lane(aj_op op, Value a, Value b) {
  Value result = a;
  for (int lane = 0; lane < a.type().lanes; ++lane) {
    const Value first = extract(a, lane);
    result = insert(result, lane, b ? call(op, first, extract(b, lane)) : call(op, first));
  }
  return result;
}

}  // namespace arrayjit::compiler
