#pragma once

#include <cstdint>

#include "arrayjit/plugin.h"

namespace arrayjit::testing {

/// A scalar of any of the ABI's types, in the low bits.
using Word = std::uint64_t;

int bytes_of(std::uint8_t type);

/// The result of an instruction that computes from its operands alone. `from` is the type of the first.
Word compute(const aj_instruction& instruction, std::uint8_t from, Word a, Word b, Word c);

}  // namespace arrayjit::testing
