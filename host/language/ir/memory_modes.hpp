#pragma once

#include <map>
#include <string>

#include "language/ir/program.hpp"

namespace arrayjit::language {

/// Records a caller's choices, by name. An intermediate that is to be kept in a context becomes an `out`.
void set_memory_modes(Program& program, const std::map<std::string, MemoryMode>& modes);

}  // namespace arrayjit::language
