#pragma once

#include <chrono>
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
  std::vector<std::string> entries = {};  ///< The "FILE:LINE" of each entry for it in the config.
  std::vector<std::string> missing = {};  ///< Other paths where its library was looked for in vain.
  std::vector<std::string> details = {};  ///< For people, of each device: its architecture, memory, and what it lacks.
};

/// Starts each plugin in the config, and reports what it found.
ARRAYJIT_API std::vector<PluginStatus> list_plugins(const Options& options = {});

enum class Verdict : std::uint8_t { passed, failed, skipped };

struct PluginCheck {
  std::string name;
  Verdict verdict = Verdict::passed;
  std::string detail = {};  ///< What was expected and what was found, or why it was skipped.
};

/// Runs the conformance suite on the first device of the plugin at `path`, under every scheduler. If the config has an
/// entry with that path, the plugin gets its options. A check fails if it crashes or takes longer than `patience`.
/// The plugin runs in a fork of this process, so call this while no other thread is at work.
ARRAYJIT_API std::vector<PluginCheck> check_plugin(const std::string& path, const Options& options = {},
                                                   std::chrono::seconds patience = std::chrono::minutes(1));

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
