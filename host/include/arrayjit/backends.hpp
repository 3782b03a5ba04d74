#pragma once

#include <string>
#include <vector>

#include "arrayjit/export.hpp"
#include "arrayjit/options.hpp"

namespace arrayjit {

struct PluginStatus {
  std::string name;
  std::string path;
  std::vector<std::string> devices = {};  ///< Their names, by number. Empty if the plugin cannot run anything here.
  std::string reason = {};                ///< Why it has no devices.
};

/// Starts each plugin in the config, and reports what it found.
ARRAYJIT_API std::vector<PluginStatus> list_plugins(const Options& options = {});

}  // namespace arrayjit
