#include "plugins/operations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>

#include "plugins/harness.hpp"

namespace arrayjit::testing {
namespace {

using ir::Value;

template <typename T>
T from_bits(Bits bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <typename T>
Bits to_bits(T value) {
  Bits bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

/// Calls `visit` with each type of the ABI, and a value of the matching C++ type.
template <typename Visit>
void for_each_type(const Visit& visit) {
  visit(DType::i8, std::int8_t{});
  visit(DType::i16, std::int16_t{});
  visit(DType::i32, std::int32_t{});
  visit(DType::i64, std::int64_t{});
  visit(DType::u8, std::uint8_t{});
  visit(DType::u16, std::uint16_t{});
  visit(DType::u32, std::uint32_t{});
  visit(DType::u64, std::uint64_t{});
  visit(DType::f32, float{});
  visit(DType::f64, double{});
}

/// Adds the operations on vectors of `T` with one number of lanes.
template <typename T>
struct Catalogue {
  std::vector<Operation>& all;
  DType type;
  int lanes;

  using Build = decltype(Operation::build);
  using Limits = std::numeric_limits<T>;

  Operation& add(const std::string& name, Build build, decltype(Operation::expected) expected) {
    return all.emplace_back(Operation{fmt::format("{} {}x{}", name, name_of(type), lanes), type, lanes,
                                      std::move(build), std::move(expected)});
  }

  Operation& lanewise(const std::string& name, Build build, std::function<T(T, T, T)> plain) {
    return add(name, std::move(build), [plain = std::move(plain)](const Operands& in, int lane) {
      return to_bits(plain(from_bits<T>(in.a[lane]), from_bits<T>(in.b[lane]), from_bits<T>(in.c[lane])));
    });
  }

  Operation& unary(const std::string& name, aj_op op, T (*plain)(T)) {
    return lanewise(
        name, [op](Value a, Value, Value) { return call(op, a); }, [plain](T a, T, T) { return plain(a); });
  }

  Operation& binary(const std::string& name, aj_op op, T (*plain)(T, T)) {
    return lanewise(
        name, [op](Value a, Value b, Value) { return call(op, a, b); }, [plain](T a, T b, T) { return plain(a, b); });
  }

  void condition(const std::string& name, Value (*build)(Value, Value), bool (*plain)(T, T)) {
    lanewise(
        name, [build, type = type](Value a, Value b, Value) { return convert(build(a, b), type); },
        [plain](T a, T b, T) { return plain(a, b) ? 1 : 0; });
  }

  void add_comparisons() {
    condition(
        "eq", [](Value a, Value b) { return equal(a, b); }, [](T a, T b) { return a == b; });
    condition(
        "ne", [](Value a, Value b) { return not_equal(a, b); }, [](T a, T b) { return a != b; });
    condition(
        "lt", [](Value a, Value b) { return a < b; }, [](T a, T b) { return a < b; });
    condition(
        "le", [](Value a, Value b) { return a <= b; }, [](T a, T b) { return a <= b; });
    condition(
        "logic", [](Value a, Value b) { return (~(a < b) & (a <= 2)) ^ (equal(a, b) | (b < 1)); },
        [](T a, T b) { return (!(a < b) && a <= 2) != (a == b || b < 1); });
    binary("min", AJ_OP_MIN, [](T a, T b) { return a < b ? a : b; });
    binary("max", AJ_OP_MAX, [](T a, T b) { return a > b ? a : b; });
    lanewise(
        "select", [](Value a, Value b, Value c) { return select(a <= b, c, a); },
        [](T a, T b, T c) { return a <= b ? c : a; });
    add(
        "any", [](Value a, Value b, Value c) { return select(any(equal(a, b)), c, b); },
        [](const Operands& in, int lane) {
          const auto differ = [](Bits a, Bits b) { return from_bits<T>(a) != from_bits<T>(b); };
          return std::equal(in.a.begin(), in.a.end(), in.b.begin(), differ) ? in.b[lane] : in.c[lane];
        });
  }

  void add_integer_arithmetic() {
    using U = std::make_unsigned_t<T>;
    binary("add", AJ_OP_ADD, [](T a, T b) -> T { return U(a) + U(b); });
    binary("sub", AJ_OP_SUB, [](T a, T b) -> T { return U(a) - U(b); });
    binary("mul", AJ_OP_MUL, [](T a, T b) -> T { return U(a) * U(b); });
    unary("neg", AJ_OP_NEG, [](T a) -> T { return -U(a); });
    binary("and", AJ_OP_AND, [](T a, T b) { return a & b; });
    binary("or", AJ_OP_OR, [](T a, T b) { return a | b; });
    binary("xor", AJ_OP_XOR, [](T a, T b) { return a ^ b; });
    // A compiler that takes overflow to be impossible folds this to true.
    condition(
        "wrap", [](Value a, Value) { return a < a + 1; }, [](T a, T) { return a != Limits::max(); });

    const auto divisor = [](Bits a, Bits b) -> Bits {
      return b == 0 || (from_bits<T>(a) == Limits::min() && from_bits<T>(b) == T(-1)) ? 1 : b;
    };
    binary("div", AJ_OP_DIV, [](T a, T b) { return a / b; }).permitted = divisor;
    binary("rem", AJ_OP_REM, [](T a, T b) { return a % b; }).permitted = divisor;
    const auto distance = [](Bits, Bits b) -> Bits { return b % (8 * sizeof(T)); };
    binary("shl", AJ_OP_SHL, [](T a, T b) -> T { return U(a) << b; }).permitted = distance;
    binary("shr", AJ_OP_SHR, [](T a, T b) { return a >> b; }).permitted = distance;
    add(
        "iota", [](Value a, Value, Value) { return iota(a.builder(), a.type()); },
        [](const Operands&, int lane) { return lane; });
  }

  void add_float_arithmetic() {
    unary("neg", AJ_OP_NEG, [](T a) { return -a; });
    const std::size_t first = all.size();
    binary("add", AJ_OP_ADD, [](T a, T b) { return a + b; });
    binary("sub", AJ_OP_SUB, [](T a, T b) { return a - b; });
    binary("mul", AJ_OP_MUL, [](T a, T b) { return a * b; });
    binary("div", AJ_OP_DIV, [](T a, T b) { return a / b; });
    lanewise(
        "fma", [](Value a, Value b, Value c) { return fma(a, b, c); }, [](T a, T b, T c) { return std::fma(a, b, c); });
    lanewise(
        "unfused", [](Value a, Value b, Value c) { return a * b + c; }, [](T a, T b, T c) { return a * b + c; });
    unary("sqrt", AJ_OP_SQRT, std::sqrt);
    unary("floor", AJ_OP_FLOOR, std::floor);
    unary("ceil", AJ_OP_CEIL, std::ceil);
    unary("trunc", AJ_OP_TRUNC, std::trunc);
    unary("round", AJ_OP_ROUND, std::nearbyint);
    if (lanes == 1) add_library_math();
    std::for_each(all.begin() + first, all.end(), [](Operation& operation) { operation.keeps_nans = false; });
  }

  void add_library_math() {
    binary("rem", AJ_OP_REM, std::fmod);
    binary("atan2", AJ_OP_ATAN2, std::atan2);
    binary("pow", AJ_OP_POW, std::pow);
    unary("exp", AJ_OP_EXP, std::exp);
    unary("exp2", AJ_OP_EXP2, std::exp2);
    unary("expm1", AJ_OP_EXPM1, std::expm1);
    unary("log", AJ_OP_LOG, std::log);
    unary("log2", AJ_OP_LOG2, std::log2);
    unary("log1p", AJ_OP_LOG1P, std::log1p);
    unary("sin", AJ_OP_SIN, std::sin);
    unary("cos", AJ_OP_COS, std::cos);
    unary("tan", AJ_OP_TAN, std::tan);
    unary("tanh", AJ_OP_TANH, std::tanh);
    unary("erf", AJ_OP_ERF, std::erf);
  }

  void add_constants() {
    std::vector<Bits> values = {to_bits(Limits::lowest()), to_bits(T(-1))};
    if (lanes == 1) values = edge_values(type);
    for (const Bits bits : values) {
      add(
          fmt::format("constant {:#x}", bits),
          [bits](Value a, Value, Value) { return a.builder().bits(a.type(), bits); },
          [bits](const Operands&, int) { return bits; });
    }
  }

  void add_lane_moves() {
    const int last = lanes - 1;
    add(
        "broadcast", [last](Value a, Value, Value) { return broadcast(extract(a, last), last + 1); },
        [last](const Operands& in, int) { return in.a[last]; });
    add(
        "insert", [last](Value a, Value b, Value) { return insert(insert(a, last, extract(b, 0)), 0, extract(b, 1)); },
        [last](const Operands& in, int lane) { return lane == last ? in.b[0]
                                                      : lane == 0  ? in.b[1]
                                                                   : in.a[lane]; });

    std::minstd_rand random(lanes);
    std::vector<std::uint8_t> interleaved;
    std::vector<std::uint8_t> scattered;
    for (int lane = 0; lane < lanes; ++lane) {
      interleaved.push_back(lane / 2 + lane % 2 * lanes);
      scattered.push_back(random() % (2 * lanes));
    }
    for (const auto& order : {interleaved, scattered}) {
      add(
          "shuffle", [order](Value a, Value b, Value) { return a.builder().shuffle(a, b, order); },
          [order, last](const Operands& in, int lane) {
            return (order[lane] > last ? in.b : in.a)[order[lane] & last];
          });
    }
  }

  template <typename To>
  static std::optional<Bits> cast(const Operands& in, int lane) {
    const T value = from_bits<T>(in.a[lane]);
    if constexpr (std::is_floating_point_v<T> && std::is_integral_v<To>) {
      const long double whole = std::trunc(value);
      if (!(whole >= std::numeric_limits<To>::min() && whole <= std::numeric_limits<To>::max())) return {};
    }
    return to_bits(static_cast<To>(value));
  }

  void add_conversions(const compiler::Target& target) {
    for_each_type([&]<typename To>(DType to, To) {
      if (to == type || lanes > lane_counts(target, sizeof(To)).back()) return;
      add(
          fmt::format("convert to {}", name_of(to)), [to](Value a, Value, Value) { return convert(a, to); }, cast<To>)
          .keeps_nans = false;
      if (sizeof(To) != sizeof(T)) return;
      add(
          fmt::format("bitcast to {}", name_of(to)), [to](Value a, Value, Value) { return bitcast(a, to); },
          [](const Operands& in, int lane) { return in.a[lane]; });
    });
  }
};

template <typename T>
std::vector<Bits> edges() {
  using Limits = std::numeric_limits<T>;
  std::vector<Bits> values = {to_bits(Limits::lowest()), to_bits(Limits::max())};
  if constexpr (std::is_integral_v<T>) {
    for (const Bits bits : std::initializer_list<Bits>{0, 1, 2, 3, 7, 31, 63, 127, 128, 40'000, 0x100'0001, 0x8000'0081,
                                                       0x20'0000'0000'0001, 0x8000'0080'0000'0001}) {
      values.insert(values.end(), {to_bits(static_cast<T>(bits)), to_bits(static_cast<T>(~bits))});
    }
  } else {
    for (const T value : std::initializer_list<T>{0, 0.5, T(0.1), 1, 1.5, 2.5, T(100.7), T(200.3), 40'000, 0x1p23 - 0.5,
                                                  T(3e9), T(1e19), Limits::denorm_min(), Limits::infinity(),
                                                  from_bits<T>(to_bits(Limits::quiet_NaN()) | 5)}) {
      values.insert(values.end(), {to_bits(value), to_bits(-value)});
    }
  }
  return values;
}

}  // namespace

std::vector<Operation> all_operations(const compiler::Target& target) {
  std::vector<Operation> all;
  for_each_type([&]<typename T>(DType type, T) {
    for (const int lanes : lane_counts(target, sizeof(T))) {
      Catalogue<T> catalogue{all, type, lanes};
      catalogue.add_constants();
      catalogue.add_conversions(target);
      if (lanes > 1) catalogue.add_lane_moves();
      if constexpr (sizeof(T) >= 4) catalogue.add_comparisons();
      if constexpr (sizeof(T) >= 4 && std::is_integral_v<T>) catalogue.add_integer_arithmetic();
      if constexpr (std::is_floating_point_v<T>) catalogue.add_float_arithmetic();
    }
  });
  return all;
}

std::vector<Bits> edge_values(DType type) {
  std::vector<Bits> values;
  for_each_type([&]<typename T>(DType candidate, T) {
    if (candidate == type) values = edges<T>();
  });
  return values;
}

}  // namespace arrayjit::testing
