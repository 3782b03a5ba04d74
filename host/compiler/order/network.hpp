#pragma once

#include "compiler/order/records.hpp"

/// Bitonic networks in registers. Each takes a power of two of vectors, at least two, and gives their records in order.
namespace arrayjit::compiler::order {

using Vectors = std::vector<Record>;

Vectors sorted_in_registers(Vectors vectors);

/// Each half is in order already.
Vectors merged_in_registers(Vectors vectors);

}  // namespace arrayjit::compiler::order
