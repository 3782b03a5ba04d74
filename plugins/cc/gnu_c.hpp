#pragma once

#include "sdk/dialect.hpp"

namespace arrayjit::cc {

/// C with GNU vector extensions and builtins, for gcc and clang. It includes no header, since `immintrin.h` alone
/// takes ten times as long to compile as a kernel. The preprocessor picks each instruction set's rules, so the text
/// stays correct under whatever compiler and flags a user chooses.
sdk::Dialect gnu_c();

}  // namespace arrayjit::cc
