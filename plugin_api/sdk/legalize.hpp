#pragma once

#include "sdk/kernel.hpp"

namespace arrayjit::sdk {

/// Rewrites a kernel into the forms that C compilers turn into good code:
///  - no vector is wider than `vector_bytes`; gcc keeps such a one in memory, and compares it lane by lane;
///  - vectors of 8- and 16-bit integers convert only to and from 32-bit ones;
///  - a mask that guards 32- or 64-bit elements is as wide as they are;
///  - a store under a constant mask becomes plain narrow stores, as masked ones are slow on AMD processors.
Body legalize(const aj_kernel& kernel, int vector_bytes);

}  // namespace arrayjit::sdk
