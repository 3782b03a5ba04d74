#include "backends/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "backends/library.hpp"
#include "backends/setting.hpp"
#include "core/text.hpp"

namespace arrayjit::backends {
namespace {

namespace fs = std::filesystem;

// ---- Values --------------------------------------------------------------------------------------------------------

/// Nothing for a variable that is unset or empty.
std::optional<Setting> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return {};
  return Setting{.place = name, .text = value};
}

/// Empty for a path under `~` when there is no home.
fs::path expand_home(const std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  const auto home = environment_variable("HOME");
  return home && home->text->starts_with('/') ? *home->text + path.substr(1) : "";
}

/// arrayjit's folder under an XDG base directory. The specification says to ignore a relative one.
fs::path xdg_folder(const char* variable, const std::string& otherwise) {
  const auto base = environment_variable(variable);
  return expand_home((base && base->text->starts_with('/') ? *base->text : otherwise) + "/arrayjit");
}

fs::path path_from(const Setting& setting, const fs::path& folder) {
  const fs::path path = expand_home(setting.as_text());
  return path.empty() ? path : folder / path;
}

int count_from(const Setting& setting, std::string_view expected) {
  constexpr int most = internal::max_threads;  // A stream may have a thread too.
  const std::string text = setting.text.value_or("");
  int count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end != text.data() + text.size() || count < 1 || count > most) {
    setting.reject(fmt::format("{} or a whole number from 1 to {}", expected, most));
  }
  return count;
}

std::optional<int> threads_from(const Setting& setting) {
  if (setting.text == "auto") return {};
  return count_from(setting, "auto");
}

std::variant<StreamPolicy, int> streams_from(const Setting& setting) {
  if (setting.text == "only_devices_parallel") return StreamPolicy::only_devices_parallel;
  if (setting.text == "for_parallel_copying") return StreamPolicy::for_parallel_copying;
  if (setting.text == "most_parallel_streams") return StreamPolicy::most_parallel_streams;
  return count_from(setting, "only_devices_parallel, for_parallel_copying, most_parallel_streams");
}

std::uint64_t bytes_from(const Setting& setting) {
  static constexpr std::pair<std::string_view, double> units[] = {
      {"", 1},      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
      {"tb", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::string text = ascii_lower(setting.text.value_or(""));
  double number = -1;
  std::string_view unit = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  for (const auto& [name, factor] : units) {
    if (name == unit && number >= 0 && number * factor < 0x1p63) return std::llround(number * factor);
  }
  setting.reject("a size such as 500MB or 1.5GiB");
}

bool truth_from(const Setting& setting) {
  const std::string text = ascii_lower(setting.text.value_or(""));
  if (text == "true" || text == "yes" || text == "on") return true;
  if (text == "false" || text == "no" || text == "off") return false;
  setting.reject("true or false");
}

std::vector<std::string> backends_from(const Setting& setting) {
  if (setting.text) return {setting.as_text()};
  if (setting.kind != Setting::Kind::list || setting.children.empty()) setting.reject("one or more backend names");
  std::vector<std::string> names;
  names.reserve(setting.children.size());
  for (const Setting& item : setting.children) names.push_back(item.as_text());
  return names;
}

// ---- Plugins -------------------------------------------------------------------------------------------------------

/// A name must not be mistaken for another part of `SCHEDULER_PLUGIN:DEVICE`.
const std::string& plugin_name_from(const Setting& setting) {
  const std::string& name = setting.as_text();
  if (name.empty() ||
      ascii_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
    setting.reject("made of letters, digits, '_' and '-'");
  }
  if (name == "tiered") setting.fail("'tiered' is the name of a backend that arrayjit provides");
  for (const std::string_view scheduler : scheduler_names) {
    if (name.starts_with(scheduler)) {
      setting.fail(fmt::format("the plugin name '{}' may not start with the scheduler name '{}'", name, scheduler));
    }
  }
  return name;
}

void find_library(PluginConfig& plugin, const Setting& setting, const fs::path& folder) {
  const fs::path beside = path_from(setting, folder);
  const fs::path installed = path_from(setting, installed_plugin_folder());
  std::error_code ignored;
  const bool is_beside = fs::exists(beside, ignored);
  const bool is_found = is_beside || fs::exists(installed, ignored);
  // For a file that is in neither place, the error should name the place that was more likely meant.
  const bool is_installed = !is_beside && (is_found || !fs::path(*setting.text).has_parent_path());
  plugin.path = is_installed ? installed : beside;
  plugin.missing.clear();
  if (!is_found && beside != installed) plugin.missing.push_back(is_installed ? beside : installed);
}

PluginConfig* plugin_named(Config& config, const std::string& name) {
  const auto found = std::find_if(config.plugins.begin(), config.plugins.end(),
                                  [&](const PluginConfig& plugin) { return plugin.name == name; });
  return found == config.plugins.end() ? nullptr : &*found;
}

void merge_plugin(Config& config, const Setting& entry, const fs::path& folder) {
  entry.expect_keys({"name", "path", "options", "enabled"});
  const Setting* name_setting = entry.find("name");
  if (name_setting == nullptr) entry.fail("a plugin needs a 'name'");
  const std::string& name = plugin_name_from(*name_setting);
  if (plugin_named(config, name) == nullptr) {
    config.plugins.push_back({name, installed_plugin_folder() / ("libarrayjit_" + name + ".so")});
  }
  PluginConfig& plugin = *plugin_named(config, name);
  plugin.entries.push_back(entry.place);
  if (const Setting* path = entry.find("path")) find_library(plugin, *path, folder);
  if (const Setting* enabled = entry.find("enabled")) plugin.enabled = truth_from(*enabled);
  if (const Setting* options = entry.find("options")) {
    for (const Setting& option : options->as_map())
      plugin.options[option.key] = option.is_blank() ? "" : option.as_text();
  }
}

// ---- Files ---------------------------------------------------------------------------------------------------------

Config with_file(Config config, const fs::path& file) {
  const Setting root = read_yaml(file);
  const fs::path folder = file.parent_path();
  root.expect_keys({"default", "scheduler", "tiered", "log_level", "threads", "streams", "cache", "plugins"});
  if (const Setting* names = root.find("default")) config.default_backends = backends_from(*names);
  if (const Setting* name = root.find("scheduler"))
    config.scheduler = scheduler_names[name->as_choice(scheduler_names)];
  if (const Setting* names = root.find("tiered")) {
    config.tiered = backends_from(*names);
    if (config.tiered.size() != 2) names->fail("'tiered' takes two names: a quick plugin, then a good one");
  }
  if (const Setting* level = root.find("log_level"))
    config.log = {static_cast<LogLevel>(level->as_choice(log_level_names))};
  if (const Setting* threads = root.find("threads")) config.threads = threads_from(*threads);
  if (const Setting* streams = root.find("streams")) config.streams = streams_from(*streams);
  if (const Setting* cache = root.find("cache")) {
    cache->expect_keys({"directory", "max_size"});
    if (const Setting* directory = cache->find("directory")) config.cache.directory = path_from(*directory, folder);
    if (const Setting* size = cache->find("max_size")) config.cache.max_bytes = bytes_from(*size);
  }
  if (const Setting* plugins = root.find("plugins")) {
    for (const Setting& entry : plugins->as_list()) merge_plugin(config, entry, folder);
  }
  return config;
}

/// A broken drop-in changes nothing, and is added to `broken`.
void apply_drop_ins(Config& config, const fs::path& folder, std::vector<PluginConfig>& broken) {
  std::vector<fs::path> files;
  const fs::path drop_ins = folder / "plugins.d";
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(drop_ins, failure)) {
    const fs::path& file = entry.path();
    if (file.filename().string().starts_with('.')) continue;
    if (file.extension() == ".yaml") files.push_back(file);
    if (file.extension() == ".yml") {
      config.log(LogLevel::warning, fmt::format("ignoring {}: a drop-in's name must end in .yaml", file.string()));
    }
  }
  if (std::error_code ignored; failure && fs::exists(drop_ins, ignored)) {
    config.log(LogLevel::warning, fmt::format("ignoring {}: {}", drop_ins.string(), failure.message()));
  }
  std::sort(files.begin(), files.end());
  for (const fs::path& file : files) {
    try {
      config = with_file(config, file);
    } catch (const Error& error) {
      broken.push_back({.name = file.stem(), .path = file, .fault = error.what()});
    }
  }
}

/// Relative paths that the user typed, unlike those in files, start from the working directory.
fs::path typed_path(const fs::path& path) {
  std::error_code gone;
  return path.empty() ? path : fs::current_path(gone) / path;
}

}  // namespace

Config load_config(const fs::path& user_file) {
  Config config;
  config.cache.directory = xdg_folder("XDG_CACHE_HOME", "~/.cache");
  std::vector<PluginConfig> broken;
  const auto apply = [&](const fs::path& file, bool required) {
    std::error_code ignored;
    if (required || fs::exists(file, ignored)) config = with_file(std::move(config), file);
    apply_drop_ins(config, file.parent_path(), broken);
  };

  apply(installed_config_folder() / "config.yaml", true);
  if (!user_file.empty()) {
    apply(typed_path(user_file), true);
  } else if (const auto named = environment_variable("ARRAYJIT_CONFIG")) {
    apply(typed_path(expand_home(*named->text)), true);
  } else if (const fs::path folder = xdg_folder("XDG_CONFIG_HOME", "~/.config"); !folder.empty()) {
    apply(folder / "config.yaml", false);
  }

  if (const auto backend = environment_variable("ARRAYJIT_BACKEND")) config.default_backends = backends_from(*backend);
  if (const auto threads = environment_variable("ARRAYJIT_THREADS")) config.threads = threads_from(*threads);
  if (const auto cache = environment_variable("ARRAYJIT_CACHE_DIR")) {
    config.cache.directory = typed_path(expand_home(*cache->text));
  }

  // A broken drop-in stands in for the plugin that it is named after, unless that one works without it.
  for (PluginConfig& drop_in : broken) {
    config.log(LogLevel::warning, "ignoring " + drop_in.fault);
    if (plugin_named(config, drop_in.name) != nullptr) drop_in.name = drop_in.path.filename();
    config.plugins.push_back(std::move(drop_in));
  }
  return config;
}

}  // namespace arrayjit::backends
