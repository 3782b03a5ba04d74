#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "backends/log.hpp"

namespace arrayjit::backends {

inline constexpr std::array<std::string_view, 4> scheduler_names = {"sync", "multicore", "pipes", "native"};

enum class StreamPolicy : std::uint8_t { only_devices_parallel, for_parallel_copying, most_parallel_streams };

struct PluginConfig {
  std::string name;
  std::filesystem::path path = {};
  std::map<std::string, std::string> options = {};
  bool enabled = true;
  /// Why its drop-in could not be read, or that there is no such plugin. Starting the plugin fails with this.
  std::string fault = {};
  std::vector<std::string> entries = {};  ///< The "FILE:LINE" of each entry that was merged into it.
  std::vector<std::string> missing = {};  ///< Other paths where its library was looked for in vain.
  bool is_replaceable = false;            ///< No entry gave its `path`: the library was only found in a folder.
};

struct CacheConfig {
  std::filesystem::path directory;  ///< Empty: nothing is cached.
  std::uint64_t max_bytes = std::uint64_t{1} << 30;
};

struct Config {
  std::vector<std::string> default_backends;  ///< The first that works is used.
  std::string scheduler = "native";           ///< One of `scheduler_names`.
  std::vector<std::string> tiered;            ///< The quick plugin, then the good one.
  Log log;
  std::optional<int> threads;  ///< At least 1. Empty for `auto`.
  std::variant<StreamPolicy, int> streams = StreamPolicy::only_devices_parallel;
  CacheConfig cache;
  std::vector<PluginConfig> plugins;  ///< In order of first mention, disabled ones included.
};

/// From the least specific source to the most: what is shipped or packaged, the site's files, the user's, and the
/// environment. An empty `user_file` stands for $ARRAYJIT_CONFIG, or else the file under $XDG_CONFIG_HOME, if any.
/// `backends`, unless it is empty, takes the place of the default ones: it is a name, or several with commas between.
Config load_config(const std::filesystem::path& user_file = {}, const std::string& backends = {});

/// Whether a plugin is disabled, or is not installed under a name that does not look like a slip. One config may serve
/// machines with different plugins, so a list of backends passes over such a one without a warning.
bool is_left_out(const Config& config, const std::string& plugin);

}  // namespace arrayjit::backends
