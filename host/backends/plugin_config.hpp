#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "backends/config.hpp"
#include "backends/setting.hpp"

/// How a config's list of plugins grows.
namespace arrayjit::backends {

/// Merges an entry of the `plugins` of a file in `folder`.
void add_plugin_entry(Config& config, const Setting& entry, const std::filesystem::path& folder);

/// A file libarrayjit_NAME.so is the plugin NAME, unless an entry has given that a path. Ignores any other file.
void add_plugin_library(Config& config, const std::filesystem::path& file);

/// A broken drop-in stands in for the plugin that it is named after, unless that one works without it.
void add_broken_drop_in(Config& config, const std::filesystem::path& file, const std::string& fault);

/// Comes last. An entry that has no library may be a slip, whose options are then lost. Or it is for another machine,
/// so it is no error. It brings a warning, unless one of the `listed` backends is on a plugin that `is_left_out`.
void report_absent_plugins(Config& config, const std::vector<std::string>& listed);

}  // namespace arrayjit::backends
