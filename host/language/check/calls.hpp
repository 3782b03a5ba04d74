#pragma once

#include "language/check/environment.hpp"

namespace arrayjit::language {

/// Checks a call that has been written out, and adds its statements to the open block.
void add_call(const Call& call, Environment& environment);

}  // namespace arrayjit::language
