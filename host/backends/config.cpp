#include "backends/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <sstream>
#include <utility>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "arrayjit/packaged_plugins.hpp"
#include "backends/library.hpp"
#include "backends/plugin_config.hpp"
#include "backends/setting.hpp"
#include "core/fork.hpp"

namespace arrayjit::backends {
namespace {

namespace fs = std::filesystem;

/// arrayjit's folder under an XDG base directory. The specification says to ignore a relative one.
fs::path xdg_folder(const char* variable, const std::string& otherwise) {
  const auto base = environment_variable(variable);
  return expand_home((base && base->text().starts_with('/') ? base->text() : otherwise) + "/arrayjit");
}

std::optional<int> threads_from(const Setting& setting) {
  if (setting.text() == "auto") return {};
  return setting.as_count(internal::max_threads, "auto");
}

/// A stream may have a thread, so there are no more of them than of threads.
std::variant<StreamPolicy, int> streams_from(const Setting& setting) {
  if (setting.text() == "only_devices_parallel") return StreamPolicy::only_devices_parallel;
  if (setting.text() == "for_parallel_copying") return StreamPolicy::for_parallel_copying;
  if (setting.text() == "most_parallel_streams") return StreamPolicy::most_parallel_streams;
  return setting.as_count(internal::max_threads, "only_devices_parallel, for_parallel_copying, most_parallel_streams");
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream rest(text);
  for (std::string part; std::getline(rest, part, separator);) parts.push_back(part);
  return parts;
}

std::vector<std::string> backends_in(const std::string& list) {
  std::vector<std::string> names = split(list, ',');
  for (std::string& name : names) boost::trim(name, std::locale::classic());
  return names;
}

std::vector<std::string> backends_from(const Setting& setting) {
  if (setting.node.IsScalar()) return backends_in(setting.as_text());
  if (!setting.node.IsSequence() || setting.node.size() == 0) setting.reject("one or more backend names");
  std::vector<std::string> names;
  for (const Setting& item : setting.as_list()) names.push_back(item.as_text());
  return names;
}

Config with_file(Config config, const fs::path& file) {
  const Setting root = read_yaml(file);
  const fs::path folder = file.parent_path();
  root.expect_keys({"default", "scheduler", "tiered", "log_level", "threads", "streams", "cache", "plugins"});
  if (const auto names = root.find("default")) config.default_backends = backends_from(*names);
  if (const auto name = root.find("scheduler")) config.scheduler = scheduler_names[name->as_choice(scheduler_names)];
  if (const auto names = root.find("tiered")) {
    config.tiered = backends_from(*names);
    if (config.tiered.size() != 2) names->fail("'tiered' takes two names: a quick plugin, then a good one");
  }
  if (const auto level = root.find("log_level"))
    config.log = {static_cast<LogLevel>(level->as_choice(log_level_names))};
  if (const auto threads = root.find("threads")) config.threads = threads_from(*threads);
  if (const auto streams = root.find("streams")) config.streams = streams_from(*streams);
  if (const auto cache = root.find("cache")) {
    cache->expect_keys({"directory", "max_size"});
    if (const auto directory = cache->find("directory")) config.cache.directory = directory->as_path(folder);
    if (const auto size = cache->find("max_size")) config.cache.max_bytes = size->as_bytes();
  }
  if (const auto plugins = root.find("plugins")) {
    for (const Setting& entry : plugins->as_list()) add_plugin_entry(config, entry, folder);
  }
  return config;
}

/// Gathers files into a config, where each overrides those before it.
class ConfigLayers {
public:
  explicit ConfigLayers(Config defaults) : config_(std::move(defaults)) {}

  void add_file(const fs::path& file) { config_ = with_file(config_, file); }

  /// Those of the default backends come first, wherever plugins are listed.
  void add_installed_libraries(const fs::path& folder) {
    const std::vector<fs::path> files = files_in(folder);
    for (const std::string& name : config_.default_backends) {
      const auto found = std::ranges::find(files, name, plugin_name_of);
      if (found != files.end()) add_plugin_library(config_, *found);
    }
    for (const fs::path& file : files) add_plugin_library(config_, file);
  }

  /// A broken one changes nothing.
  void add_drop_ins(const fs::path& folder) {
    const std::vector<fs::path> files = files_in(folder);
    for (const fs::path& file : files) add_plugin_library(config_, file);
    for (const fs::path& file : files) {
      if (file.extension() == ".yml") ignored_.push_back(file.string() + ": a drop-in's name must end in .yaml");
      try {
        if (file.extension() == ".yaml") add_file(file);
      } catch (const Error& error) {
        ignored_.emplace_back(error.what());
        broken_.emplace_back(file, error.what());
      }
    }
  }

  /// Gives the warnings, once the last word on `log_level` is in. Any `chosen` backends replace the default ones.
  Config finish(const std::vector<std::string>& chosen) && {
    for (const std::string& cause : ignored_) config_.log.warn_once("ignoring " + cause);
    for (const auto& [file, fault] : broken_) add_broken_drop_in(config_, file, fault);
    std::vector<std::string> listed = config_.default_backends;
    listed.insert(listed.end(), chosen.begin(), chosen.end());
    report_absent_plugins(config_, listed);
    if (!chosen.empty()) config_.default_backends = chosen;
    return std::move(config_);
  }

private:
  /// In name order, without hidden ones.
  std::vector<fs::path> files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code failure;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
      if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
    }
    if (std::error_code absent;
        failure && failure != std::errc::no_such_file_or_directory && fs::exists(folder, absent)) {
      ignored_.push_back(fmt::format("{}: {}", folder.string(), failure.message()));
    }
    std::sort(files.begin(), files.end());
    return files;
  }

  Config config_;
  std::vector<std::pair<fs::path, std::string>> broken_;
  std::vector<std::string> ignored_;
};

/// Relative paths that the user typed, unlike those in files, start from the working directory.
fs::path typed_path(const fs::path& path) {
  std::error_code gone;
  return path.empty() ? path : fs::current_path(gone) / path;
}

Config built_in_defaults() {
  Config config;
  config.default_backends = {"x86", "cc", "tcc"};
  config.tiered = {"tcc", "cc"};
  config.cache.directory = xdg_folder("XDG_CACHE_HOME", "~/.cache");
  return config;
}

struct PackagedPlugins {
  Mutex mutex;
  std::vector<std::string> folders;
};

PackagedPlugins* const packaged_plugins = new PackagedPlugins;  // Never destroyed: threads may run on during `exit`.

/// Those of packages, and then those of $ARRAYJIT_PLUGIN_PATH.
std::vector<std::string> added_folders() {
  const auto path = environment_variable("ARRAYJIT_PLUGIN_PATH");
  std::vector<std::string> folders = split(path ? path->text() : "", ':');
  std::erase(folders, "");
  const BriefLock lock(packaged_plugins->mutex);
  folders.insert(folders.begin(), packaged_plugins->folders.begin(), packaged_plugins->folders.end());
  return folders;
}

/// A file that is named takes the place of the user's config.yaml, but not of the user's drop-ins.
void add_user_files(ConfigLayers& layers, const fs::path& named) {
  const fs::path folder = xdg_folder("XDG_CONFIG_HOME", "~/.config");
  std::error_code absent;
  if (!folder.empty()) layers.add_drop_ins(folder / "plugins.d");
  if (!named.empty()) {
    const fs::path beside = named.parent_path();
    if (!fs::equivalent(beside, folder, absent)) layers.add_drop_ins(beside / "plugins.d");
    layers.add_file(named);
  } else if (!folder.empty() && fs::exists(folder / "config.yaml", absent)) {
    layers.add_file(folder / "config.yaml");
  }
}

}  // namespace

Config load_config(const fs::path& user_file, const std::string& backends) {
  const auto named = environment_variable("ARRAYJIT_CONFIG");
  ConfigLayers layers(built_in_defaults());
  const fs::path installed = installed_plugin_folder();
  layers.add_installed_libraries(installed);
  layers.add_drop_ins(installed / "plugins.d");
  for (const std::string& folder : added_folders()) layers.add_drop_ins(typed_path(expand_home(folder)));
  const fs::path site = installed_config_folder();
  if (std::error_code absent; fs::exists(site / "config.yaml", absent)) layers.add_file(site / "config.yaml");
  layers.add_drop_ins(site / "plugins.d");
  add_user_files(layers, typed_path(user_file.empty() && named ? expand_home(named->text()) : user_file));
  const auto variable = environment_variable("ARRAYJIT_BACKEND");
  Config config = std::move(layers).finish(backends_in(backends.empty() && variable ? variable->text() : backends));

  if (const auto threads = environment_variable("ARRAYJIT_THREADS")) config.threads = threads_from(*threads);
  if (const auto cache = environment_variable("ARRAYJIT_CACHE_DIR")) {
    config.cache.directory = typed_path(expand_home(cache->text()));
  }
  return config;
}

}  // namespace arrayjit::backends

void arrayjit::internal::set_packaged_plugins(std::vector<std::string> folders) {
  const BriefLock lock(backends::packaged_plugins->mutex);
  backends::packaged_plugins->folders = std::move(folders);
}
