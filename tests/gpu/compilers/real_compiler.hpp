#pragma once

#include <span>
#include <string>

#include "cli/shell.hpp"
#include "plugins/harness.hpp"

namespace arrayjit::testing {

/// A plugin with no device open, and no cache.
backends::Plugin start_plugin(const std::string& name, const PluginOptions& options = {});

/// The bytes that the plugin makes of some kernels.
std::string compiled(const backends::Plugin& plugin, const std::string& architecture,
                     std::span<const ir::Kernel> kernels);

/// Compiles the kernels with which check-plugin tries each opcode, and checks that the code has each one.
void compile_every_opcode(const backends::Plugin& plugin, const std::string& architecture);

// Kernels of what GPU compilers like to make inexact.
ir::Kernel multiply_then_add(DType type);
ir::Kernel division(DType type);
ir::Kernel square_root(DType type);
ir::Kernel negation(DType type);
ir::Kernel negative_or_zero(DType type);

/// Stores an i32, then an f32 that may lie in the same place, and loads the i32 again. It has no other load.
ir::Kernel reload_after_another_type();

/// A command line in a folder that holds p.aj, a small program with no inputs. It sees no GPU, even if there is one.
struct NoDeviceShell : cli::Shell {
  NoDeviceShell();
};

}  // namespace arrayjit::testing
