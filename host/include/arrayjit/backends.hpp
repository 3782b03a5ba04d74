#pragma once

#include <cstdint>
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

struct CacheStatus {
  std::string directory;  ///< Empty if nothing is cached.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t max_bytes = 0;
};

/// What the cache of compiled kernels holds.
ARRAYJIT_API CacheStatus cache_status(const Options& options = {});

/// Empties that cache, and reports what it held.
ARRAYJIT_API CacheStatus clear_cache(const Options& options = {});

}  // namespace arrayjit
