#pragma once

#include "compiler/cpu/workload.hpp"

namespace arrayjit::compiler::cpu {

/// About how many cycles a box takes with this tile, which `work` must face. It serves only to compare tiles.
double estimate_cycles(const Workload& work, const RegisterTile& tile);

}  // namespace arrayjit::compiler::cpu
