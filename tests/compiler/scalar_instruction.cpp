#include "compiler/scalar_instruction.hpp"

#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace arrayjit::testing {
namespace {

template <typename Use>
Word with_type(std::uint8_t type, const Use& use) {
  switch (type) {
    case AJ_I8: return use(std::int8_t{});
    case AJ_I16: return use(std::int16_t{});
    case AJ_I32: return use(std::int32_t{});
    case AJ_I64: return use(std::int64_t{});
    case AJ_U16: return use(std::uint16_t{});
    case AJ_U32: return use(std::uint32_t{});
    case AJ_U64: return use(std::uint64_t{});
    case AJ_F32: return use(float{});
    case AJ_F64: return use(double{});
    default: return use(std::uint8_t{});
  }
}

template <typename To, typename From>
To low_bits(From from) {
  To to{};
  std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
  return to;
}

template <typename T>
T compute_real(int op, T a, T b, T c) {
  switch (op) {
    case AJ_OP_ADD: return a + b;
    case AJ_OP_SUB: return a - b;
    case AJ_OP_MUL: return a * b;
    case AJ_OP_DIV: return a / b;
    case AJ_OP_REM: return std::fmod(a, b);
    case AJ_OP_NEG: return -a;
    case AJ_OP_FMA: return std::fma(a, b, c);
    case AJ_OP_SQRT: return std::sqrt(a);
    case AJ_OP_FLOOR: return std::floor(a);
    case AJ_OP_CEIL: return std::ceil(a);
    case AJ_OP_TRUNC: return std::trunc(a);
    case AJ_OP_ROUND: return std::nearbyint(a);
    case AJ_OP_SIN: return std::sin(a);
    case AJ_OP_COS: return std::cos(a);
    case AJ_OP_TAN: return std::tan(a);
    default: throw std::logic_error("a GPU kernel has the float opcode " + std::to_string(op));
  }
}

template <typename T>
Word compute_integer(int op, T a, T b) {
  const auto x = static_cast<Word>(a);
  const auto y = static_cast<Word>(b);
  if ((op == AJ_OP_DIV || op == AJ_OP_REM) && b == 0) throw std::logic_error("an integer is divided by zero");
  switch (op) {
    case AJ_OP_ADD: return x + y;
    case AJ_OP_SUB: return x - y;
    case AJ_OP_MUL: return x * y;
    case AJ_OP_DIV: return a / b;
    case AJ_OP_REM: return a % b;
    case AJ_OP_NEG: return -x;
    case AJ_OP_AND: return x & y;
    case AJ_OP_OR: return x | y;
    case AJ_OP_XOR: return x ^ y;
    case AJ_OP_SHL: return x << y;
    case AJ_OP_SHR: return a >> b;
    default: throw std::logic_error("a GPU kernel has the integer opcode " + std::to_string(op));
  }
}

}  // namespace

int bytes_of(std::uint8_t type) {
  return static_cast<int>(with_type(type, [](auto zero) { return sizeof zero; }));
}

Word compute(const aj_instruction& instruction, std::uint8_t from, Word a, Word b, Word c) {
  if (instruction.op == AJ_OP_SELECT) return a != 0 ? b : c;
  return with_type(from, [&]<typename T>(T) -> Word {
    const T x = low_bits<T>(a);
    const T y = low_bits<T>(b);
    switch (instruction.op) {
      case AJ_OP_EQ: return x == y;
      case AJ_OP_NE: return x != y;
      case AJ_OP_LT: return x < y;
      case AJ_OP_LE: return x <= y;
      case AJ_OP_MIN: return x < y ? a : b;
      case AJ_OP_MAX: return x > y ? a : b;
      case AJ_OP_BITCAST: return a;
      case AJ_OP_CONVERT:
        return with_type(instruction.type, [x]<typename To>(To) { return low_bits<Word>(static_cast<To>(x)); });
      default: break;
    }
    if constexpr (std::is_floating_point_v<T>) {
      return low_bits<Word>(compute_real(instruction.op, x, y, low_bits<T>(c)));
    } else {
      return low_bits<Word>(static_cast<T>(compute_integer(instruction.op, x, y)));
    }
  });
}

}  // namespace arrayjit::testing
