#pragma once

#include "language/check/environment.hpp"

namespace arrayjit::language {

/// Adds each statement, loop and branch of a block to the one that is open.
void add_block(const BlockSyntax& block, Environment& environment);

}  // namespace arrayjit::language
