#include "conformance/operations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "conformance/machine.hpp"
#include "core/types.hpp"
#include "sdk/traits.hpp"

namespace arrayjit::conformance {
namespace {

using ir::Value;
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

int width_of(DType type) { return 8 * static_cast<int>(size_of(type)); }

/// An integer, widened to 64 bits as its type would be.
Bits extended(Bits bits, DType type) {
  const int unused = 64 - width_of(type);
  return is_signed_integer(type) ? static_cast<std::int64_t>(bits << unused) >> unused : truncated(bits, type);
}

/// Rounds once to a float, and truncates to an integer. Nothing if that does not fit.
std::optional<Bits> bits_for(Number number, DType type) {
  if (type == DType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (type == DType::f64) return std::bit_cast<Bits>(static_cast<double>(number));
  const Number whole = std::trunc(number);
  if (std::isnan(whole) || whole < -0x1p63L || whole >= 0x1p64L) return {};
  const Bits bits = whole < 0 ? -static_cast<Bits>(-whole) : static_cast<Bits>(whole);
  return number_in(bits, type) == whole ? std::optional(bits) : std::nullopt;
}

/// Adds the operations on one type with one number of lanes.
struct Catalogue {
  std::vector<Operation>& all;
  DType type;
  int lanes;

  using Build = decltype(Operation::build);

  Operation& add(const std::string& name, Build build, decltype(Operation::expected) expected) const {
    return all.emplace_back(Operation{fmt::format("{}x{} {}", name_of(type), lanes, name), type, type, lanes,
                                      std::move(build), std::move(expected)});
  }

  static Build instruction(aj_op op, int operands) {
    return [=](Value a, Value b, Value) { return operands == 1 ? call(op, a) : call(op, a, b); };
  }

  void condition(const std::string& name, Value (*build)(Value, Value), bool (*plain)(Number, Number)) const {
    add(
        name, [build, type = type](Value a, Value b, Value) { return convert(build(a, b), type); },
        [plain, type = type](const Operands& in, int lane) {
          return bits_for(plain(number_in(in.a[lane], type), number_in(in.b[lane], type)) ? 1 : 0, type);
        });
  }

  /// An operation that gives `a` if `plain` holds of `a` and `b`, and else `b`.
  void choice(const std::string& name, Build build, bool (*plain)(Number, Number)) const {
    add(name, std::move(build), [plain, type = type](const Operands& in, int lane) {
      return (plain(number_in(in.a[lane], type), number_in(in.b[lane], type)) ? in.a : in.b)[lane];
    });
  }

  void add_comparisons() const {
    condition(
        "eq", [](Value a, Value b) { return equal(a, b); }, [](Number a, Number b) { return a == b; });
    condition(
        "ne", [](Value a, Value b) { return not_equal(a, b); }, [](Number a, Number b) { return a != b; });
    condition(
        "lt", [](Value a, Value b) { return a < b; }, [](Number a, Number b) { return a < b; });
    condition(
        "le", [](Value a, Value b) { return a <= b; }, [](Number a, Number b) { return a <= b; });
    condition(
        "and, or and xor of conditions",
        [](Value a, Value b) { return (~(a < b) & (a <= 2)) ^ (equal(a, b) | (b < 1)); },
        [](Number a, Number b) { return (!(a < b) && a <= 2) != (a == b || b < 1); });
    choice("min", instruction(AJ_OP_MIN, 2), [](Number a, Number b) { return a < b; });
    choice("max", instruction(AJ_OP_MAX, 2), [](Number a, Number b) { return a > b; });
    add(
        "select", [](Value a, Value b, Value c) { return select(a <= b, c, a); },
        [type = type](const Operands& in, int lane) {
          return (number_in(in.a[lane], type) <= number_in(in.b[lane], type) ? in.c : in.a)[lane];
        });
    add(
        "any", [](Value a, Value b, Value c) { return select(any(equal(a, b)), c, b); },
        [type = type](const Operands& in, int lane) {
          const auto differ = [type](Bits a, Bits b) { return number_in(a, type) != number_in(b, type); };
          return std::equal(in.a.begin(), in.a.end(), in.b.begin(), differ) ? in.b[lane] : in.c[lane];
        });
  }

  /// `plain` sees its operands as `Wide`, which is the 64-bit type of the same signedness where that matters.
  template <typename Wide>
  Operation& integer(aj_op op, Wide (*plain)(Wide, Wide)) const {
    return add(sdk::op_name(op), instruction(op, op == AJ_OP_NEG ? 1 : 2),
               [plain, type = type](const Operands& in, int lane) {
                 return plain(extended(in.a[lane], type), extended(in.b[lane], type));
               });
  }

  template <typename Wide>
  void add_integer_arithmetic() const {
    integer<Bits>(AJ_OP_ADD, [](Bits a, Bits b) { return a + b; });
    integer<Bits>(AJ_OP_SUB, [](Bits a, Bits b) { return a - b; });
    integer<Bits>(AJ_OP_MUL, [](Bits a, Bits b) { return a * b; });
    integer<Bits>(AJ_OP_NEG, [](Bits a, Bits) { return -a; });
    integer<Bits>(AJ_OP_AND, [](Bits a, Bits b) { return a & b; });
    integer<Bits>(AJ_OP_OR, [](Bits a, Bits b) { return a | b; });
    integer<Bits>(AJ_OP_XOR, [](Bits a, Bits b) { return a ^ b; });
    // A compiler that takes overflow to be impossible folds this to true.
    add(
        "a < a + 1", [type = type](Value a, Value, Value) { return convert(a < a + 1, type); },
        [type = type](const Operands& in, int lane) {
          return number_in(in.a[lane], type) < number_in(in.a[lane] + 1, type);
        });

    const auto divisor = [type = type](Bits a, Bits b) -> Bits {
      return b == 0 || !bits_for(number_in(a, type) / number_in(b, type), type) ? 1 : b;
    };
    integer<Wide>(AJ_OP_DIV, [](Wide a, Wide b) { return a / b; }).permitted = divisor;
    integer<Wide>(AJ_OP_REM, [](Wide a, Wide b) { return a % b; }).permitted = divisor;
    const auto distance = [width = width_of(type)](Bits, Bits b) { return b % width; };
    integer<Bits>(AJ_OP_SHL, [](Bits a, Bits b) { return a << b; }).permitted = distance;
    integer<Wide>(AJ_OP_SHR, [](Wide a, Wide b) { return a >> b; }).permitted = distance;
    if (lanes == 1) return;
    add(
        "iota", [](Value a, Value, Value) { return iota(a.builder(), a.type()); },
        [](const Operands&, int lane) { return lane; });
  }

  void add_popcount() const {
    add("popcount", instruction(AJ_OP_POPCOUNT, 1),
        [type = type](const Operands& in, int lane) { return std::popcount(truncated(in.a[lane], type)); });
  }

  /// `plain` computes in `Real`, and its result is rounded to this type.
  template <typename Real>
  void real(const std::string& name, const Build& build, std::function<Real(Real, Real, Real)> plain,
            Match match) const {
    add(name, build, [plain = std::move(plain), type = type](const Operands& in, int lane) {
      const auto at = [&](std::span<const Bits> vector) { return static_cast<Real>(number_in(vector[lane], type)); };
      return bits_for(plain(at(in.a), at(in.b), at(in.c)), type);
    }).match = match;
  }

  template <typename Real>
  void unary(aj_op op, Real (*plain)(Real), Match match = Match::rounded) const {
    real<Real>(
        sdk::op_name(op), instruction(op, 1), [plain](Real a, Real, Real) { return plain(a); }, match);
  }

  template <typename Real>
  void binary(aj_op op, Real (*plain)(Real, Real), Match match = Match::rounded) const {
    real<Real>(
        sdk::op_name(op), instruction(op, 2), [plain](Real a, Real b, Real) { return plain(a, b); }, match);
  }

  template <typename T>
  void add_float_arithmetic() const {
    add("neg", instruction(AJ_OP_NEG, 1),
        [](const Operands& in, int lane) { return in.a[lane] ^ (Bits{1} << (8 * sizeof(T) - 1)); });
    binary<T>(AJ_OP_ADD, [](T a, T b) { return a + b; });
    binary<T>(AJ_OP_SUB, [](T a, T b) { return a - b; });
    binary<T>(AJ_OP_MUL, [](T a, T b) { return a * b; });
    binary<T>(AJ_OP_DIV, [](T a, T b) { return a / b; });
    real<T>(
        "fma", [](Value a, Value b, Value c) { return fma(a, b, c); }, [](T a, T b, T c) { return std::fma(a, b, c); },
        Match::rounded);
    real<T>(
        "a * b + c, unfused", [](Value a, Value b, Value c) { return a * b + c; },
        [](T a, T b, T c) { return a * b + c; }, Match::rounded);
    unary<T>(AJ_OP_SQRT, std::sqrt);
    unary<Number>(AJ_OP_FLOOR, std::floor);
    unary<Number>(AJ_OP_CEIL, std::ceil);
    unary<Number>(AJ_OP_TRUNC, std::trunc);
    unary<Number>(AJ_OP_ROUND, std::nearbyint);
    if (lanes == 1) add_library_math();
  }

  void add_library_math() const {
    binary<Number>(AJ_OP_REM, std::fmod);
    binary<Number>(AJ_OP_ATAN2, std::atan2, Match::approximate);
    binary<Number>(AJ_OP_POW, std::pow, Match::approximate);
    const std::pair<aj_op, Number (*)(Number)> functions[] = {
        {AJ_OP_EXP, std::exp},   {AJ_OP_EXP2, std::exp2},   {AJ_OP_EXPM1, std::expm1}, {AJ_OP_LOG, std::log},
        {AJ_OP_LOG2, std::log2}, {AJ_OP_LOG1P, std::log1p}, {AJ_OP_SIN, std::sin},     {AJ_OP_COS, std::cos},
        {AJ_OP_TAN, std::tan},   {AJ_OP_TANH, std::tanh},   {AJ_OP_ERF, std::erf}};
    for (const auto& [op, plain] : functions) unary(op, plain, Match::approximate);
  }

  void add_constants() const {
    std::vector<Bits> values = edge_values(type);
    if (lanes > 1) values = {values.front(), is_float(type) ? *bits_for(-1, type) : truncated(~Bits{0}, type)};
    for (const Bits bits : values) {
      add(
          fmt::format("constant {:#x}", bits),
          [bits](Value a, Value, Value) { return a.builder().bits(a.type(), bits); },
          [bits](const Operands&, int) { return bits; });
    }
  }

  void add_lane_moves() const {
    const int last = lanes - 1;
    add(
        "extract and broadcast", [last](Value a, Value, Value) { return broadcast(extract(a, last), last + 1); },
        [last](const Operands& in, int) { return in.a[last]; });
    add(
        "insert", [last](Value a, Value b, Value) { return insert(insert(a, last, extract(b, 0)), 0, extract(b, 1)); },
        [last](const Operands& in, int lane) { return lane == last ? in.b[0]
                                                      : lane == 0  ? in.b[1]
                                                                   : in.a[lane]; });

    const auto shuffle = [&](const std::string& name, const std::vector<std::uint8_t>& order) {
      add(
          name, [order](Value a, Value b, Value) { return a.builder().shuffle(a, b, order); },
          [order, last](const Operands& in, int lane) {
            return (order[lane] > last ? in.b : in.a)[order[lane] & last];
          });
    };
    std::minstd_rand random(lanes);
    std::vector<std::uint8_t> interleaved;
    std::vector<std::uint8_t> scattered;
    std::vector<std::uint8_t> nearly_same;
    for (int lane = 0; lane < lanes; ++lane) {
      interleaved.push_back(lane / 2 + lane % 2 * lanes);
      scattered.push_back(random() % (2 * lanes));
      nearly_same.push_back(lane == lanes / 2 - 1 ? last : lane);
    }
    shuffle("shuffle, interleaving", interleaved);
    shuffle("shuffle, scattering", scattered);
    shuffle("shuffle, moving one lane", nearly_same);
  }

  void add_conversions(DType to) const {
    Operation& cast = add(
        fmt::format("convert to {}", name_of(to)), [to](Value a, Value, Value) { return convert(a, to); },
        [to, from = type](const Operands& in, int lane) {
          const Bits bits = in.a[lane];
          return is_float(from) || is_float(to) ? bits_for(number_in(bits, from), to) : extended(bits, from);
        });
    cast.output = to;
    cast.match = Match::rounded;
    if (size_of(to) != size_of(type)) return;
    add(
        fmt::format("bitcast to {}", name_of(to)), [to](Value a, Value, Value) { return bitcast(a, to); },
        [](const Operands& in, int lane) { return in.a[lane]; })
        .output = to;
  }
};

template <typename T>
std::vector<Bits> float_edges(DType type) {
  using Limits = std::numeric_limits<T>;
  std::vector<Bits> values;
  for (const Number value :
       std::initializer_list<Number>{Limits::max(), 0, 0.5, 0.1, 1, 1.5, 2.5, 100.7, 200.3, 40'000, 0x1p23 - 0.5, 3e9,
                                     1e19, Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()}) {
    const Bits payload = std::isnan(value) ? 5 : 0;
    values.insert(values.end(), {*bits_for(-value, type) | payload, *bits_for(value, type) | payload});
  }
  return values;
}

}  // namespace

Bits truncated(Bits bits, DType type) { return bits & (~Bits{0} >> (64 - width_of(type))); }

long double number_in(Bits bits, DType type) {
  if (type == DType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type == DType::f64) return std::bit_cast<double>(bits);
  if (is_signed_integer(type)) return static_cast<std::int64_t>(extended(bits, type));
  return truncated(bits, type);
}

std::vector<Operation> operations_on(DType type, const compiler::Target& target) {
  std::vector<Operation> all;
  for (const int lanes : lane_counts(target, size_of(type))) {
    const Catalogue catalogue{all, type, lanes};
    catalogue.add_constants();
    for (const DType to : element_types) {
      const bool exists = (to != DType::f64 || target.f64) && lanes <= lane_counts(target, size_of(to)).back();
      if (to != type && exists) catalogue.add_conversions(to);
    }
    if (lanes > 1) catalogue.add_lane_moves();
    if (size_of(type) < 4) continue;
    catalogue.add_comparisons();
    if (is_signed_integer(type)) catalogue.add_integer_arithmetic<std::int64_t>();
    if (is_unsigned_integer(type)) catalogue.add_integer_arithmetic<std::uint64_t>();
    if (is_integer(type) && target.popcount) catalogue.add_popcount();
    if (type == DType::f32) catalogue.add_float_arithmetic<float>();
    if (type == DType::f64) catalogue.add_float_arithmetic<double>();
  }
  return all;
}

std::vector<Bits> edge_values(DType type) {
  if (is_float(type)) return type == DType::f32 ? float_edges<float>(type) : float_edges<double>(type);
  const Bits top = Bits{1} << (width_of(type) - 1);
  std::vector<Bits> values;
  for (const Bits bits : std::initializer_list<Bits>{top, 0, 1, 2, 3, 7, 31, 63, 127, 128, 40'000, 0x100'0001,
                                                     0x8000'0081, 0x20'0000'0000'0001, 0x8000'0080'0000'0001}) {
    for (const Bits value : {truncated(bits, type), truncated(~bits, type)}) {
      if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
    }
  }
  return values;
}

}  // namespace arrayjit::conformance
