#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "arrayjit/plugin.h"
#include "sdk/dialect.hpp"

namespace arrayjit::sdk {

/// The symbol of the kernel at that position in its module.
std::string kernel_name(std::size_t position);

/// A module as source text, for a target with vector registers of that size. Throws if the dialect lacks a rule.
std::string print(const aj_module& module, const Dialect& dialect, int vector_bytes);

/// The same for the kernels at some positions, as a file that compiles on its own.
std::string print(const aj_module& module, std::span<const std::uint32_t> positions, const Dialect& dialect,
                  int vector_bytes);

}  // namespace arrayjit::sdk
