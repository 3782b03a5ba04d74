#pragma once

#include <vector>

#include "compiler/ir/builder.hpp"

namespace arrayjit::compiler::cpu {

/// Transposes as many vectors as each has lanes, by the shuffles that processors do in one instruction.
std::vector<ir::Value> transpose(std::vector<ir::Value> rows);

}  // namespace arrayjit::compiler::cpu
