#pragma once

#include "compiler/order/records.hpp"

namespace arrayjit::compiler::order {

/// The comparisons of Batcher's odd-even merge sort, each of a wire and a later one.
std::vector<std::pair<int, int>> odd_even_network(int wires);

using Vectors = std::vector<Record>;

/// Puts the records of two or more vectors in order, by a bitonic network. Their number is a power of two.
Vectors sorted_in_registers(Vectors vectors);

/// Likewise, where each half is in order already.
Vectors merged_in_registers(Vectors vectors);

/// Combines the lanes of a vector.
ir::Value across_lanes(aj_op op, ir::Value vector);

}  // namespace arrayjit::compiler::order
