#pragma once

#include "compiler/transform/complex_math.hpp"

namespace arrayjit::compiler {

/// One formula that gives the real part where the index `part` is 0, and the other where it is 1. As far as it can, it
/// reads interleaved arrays at `part` too, so that vectors run straight through them.
Real by_part(Complex z, IndexId part);

}  // namespace arrayjit::compiler
