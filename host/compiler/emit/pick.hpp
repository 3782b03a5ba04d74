#pragma once

#include <functional>
#include <span>

#include "compiler/ir/builder.hpp"

/// Vectors of elements that lie near each other, as in a column of short rows. Loading whole runs of memory and
/// shuffling them takes far fewer instructions than loading each element.
namespace arrayjit::compiler {

/// Where an element is among several vectors.
struct Origin {
  int vector;
  int lane;
};

/// A vector whose first lanes come from `origins`.
ir::Value pick(std::span<const ir::Value> vectors, std::span<const Origin> origins);

/// Loads a vector whose first `count` lanes are the elements from `start` on.
using LoadRun = std::function<ir::Value(std::int64_t start, int count)>;

/// A vector whose first lanes are the elements at `positions`. It asks `load` for none outside their range.
/// Empty, with nothing emitted, if they are too far apart.
ir::Value load_and_pick(std::span<const std::int64_t> positions, int width, const LoadRun& load);

}  // namespace arrayjit::compiler
