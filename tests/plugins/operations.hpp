#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/value.hpp"
#include "compiler/target.hpp"

namespace arrayjit::testing {

/// An element of any type, in the low bits.
using Bits = std::uint64_t;

/// What one group of a launch reads: a vector from each of three buffers.
struct Operands {
  std::span<const Bits> a, b, c;
};

/// A few instructions, and plain C++ that says what they should give.
struct Operation {
  std::string name;
  DType input;
  int lanes;
  std::function<ir::Value(ir::Value a, ir::Value b, ir::Value c)> build;
  /// One lane of the result. Nothing where the ABI allows any value.
  std::function<std::optional<Bits>(const Operands& operands, int lane)> expected;
  /// Replaces a `b` that the host would never give.
  std::function<Bits(Bits a, Bits b)> permitted = {};
  /// Whether a NaN must have the expected sign and payload.
  bool keeps_nans = true;
};

/// Every opcode that computes a value, on each type and number of lanes that the ABI allows on that target.
std::vector<Operation> all_operations(const compiler::Target& target);

/// Values of a type that are apt to go wrong.
std::vector<Bits> edge_values(DType type);

}  // namespace arrayjit::testing
