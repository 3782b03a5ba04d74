#pragma once

#include <filesystem>
#include <string>

#include "arrayjit/plugin.h"

namespace arrayjit::backends {

/// The folder that holds bin/, lib/ and etc/, wherever they have been moved to.
std::filesystem::path install_prefix();

/// lib/arrayjit, where lib/ may have another name, such as lib64/.
std::filesystem::path installed_plugin_folder();

/// etc/arrayjit, which for a prefix named usr may lie beside it, as /etc does.
std::filesystem::path installed_config_folder();

struct PluginLibrary {
  aj_plugin table{};  ///< With every required slot filled, and null for those that it is too old to have.
  /// Of its file, if it exports code: another build may make other code of the same module.
  std::string digest;
};

/// The library is loaded on first use, and stays until the process ends. Throws `Error` if it is no usable plugin.
const PluginLibrary& load_plugin_library(const std::filesystem::path& path);

}  // namespace arrayjit::backends
