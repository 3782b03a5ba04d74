#pragma once

#include <string>

#include "function.hpp"
#include "sdk/kernel.hpp"

/// From a kernel to machine code, in order. Each pass takes time in proportion to the kernel's size.
namespace arrayjit::x86 {

/// Chooses the instructions of a `CpuKernel`, with as many registers as it likes. No vector of `body` may be wider than
/// a register. Throws for an instruction that it cannot compile.
Function select_instructions(const sdk::Body& body, bool avx512);

/// Puts the processor's registers in the place of virtual ones, and spills what does not fit in those `offered`.
void allocate_registers(Function& function, Registers offered);

/// The first `most` of each bank that a function may use.
Registers usable_registers(bool avx512, int most);
/// An address and a value take three, and a division overwrites two.
inline constexpr int fewest_registers = 4;

struct MachineCode {
  std::string bytes;  ///< They run at any address that is a multiple of 64, and in this process only.
  std::size_t entry;  ///< The constants come before it.
  std::size_t spill_bytes;
};

MachineCode encode(const Function& function);

/// As assembly, for people.
std::string listing(const Function& function);

}  // namespace arrayjit::x86
