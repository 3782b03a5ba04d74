#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"

namespace arrayjit::conformance {

/// The types of the ABI that can be in memory.
inline constexpr std::array element_types = {DType::i8,  DType::i16, DType::i32, DType::i64, DType::u8,
                                             DType::u16, DType::u32, DType::u64, DType::f32, DType::f64};

/// An element of any type, in the low bits.
using Bits = std::uint64_t;

/// With the bits above the element cleared.
Bits truncated(Bits bits, DType type);
/// Exact for every type.
long double number_in(Bits bits, DType type);

/// What one group of a launch reads: a vector from each of three buffers.
struct Operands {
  std::span<const Bits> a, b, c;
};

/// How close a result must be to the one expected.
enum class Match : std::uint8_t {
  bits,
  rounded,     ///< The same, except that a NaN may be any NaN.
  approximate  ///< The same, or a finite number within 4 ULP.
};

/// A few instructions, and plain C++ that says what they should give.
struct Operation {
  std::string name;
  DType input;
  DType output;
  int lanes;
  std::function<ir::Value(ir::Value a, ir::Value b, ir::Value c)> build;
  /// One lane of the result, not yet truncated. Nothing where the ABI allows any value.
  std::function<std::optional<Bits>(const Operands& operands, int lane)> expected;
  /// Replaces a `b` that the host would never give.
  std::function<Bits(Bits a, Bits b)> permitted = {};
  Match match = Match::bits;
};

/// Every opcode that computes a value from that type, on each number of lanes that the ABI allows on that target.
std::vector<Operation> operations_on(DType type, const compiler::Target& target);

/// Values of a type that are apt to go wrong.
std::vector<Bits> edge_values(DType type);

}  // namespace arrayjit::conformance
