#pragma once

#include <filesystem>
#include <string>

#include "arrayjit/plugin.h"

namespace arrayjit::backends {

/// The folder that holds bin/, lib/ and etc/, wherever they have been moved to. For a library that was copied beside an
/// application, it is that folder.
std::filesystem::path install_prefix();

/// The folder arrayjit/ beside the library, as lib/arrayjit is. Without one, plugins may lie beside the library itself.
std::filesystem::path installed_plugin_folder();

/// Where that plugin's library is, if it is installed.
std::filesystem::path installed_library(const std::string& name);

/// NAME for a file libarrayjit_NAME.so, and nothing for any other.
std::string plugin_name_of(const std::filesystem::path& library);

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
