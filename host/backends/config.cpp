#include "backends/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "backends/cache.hpp"
#include "backends/library.hpp"
#include "backends/setting.hpp"
#include "core/nearest.hpp"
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

constexpr std::string_view library_prefix = "libarrayjit_";

fs::path installed_library(const std::string& name) {
  return installed_plugin_folder() / fmt::format("{}{}.so", library_prefix, name);
}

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

/// A new one has no path.
PluginConfig& add_plugin(Config& config, const std::string& name) {
  PluginConfig* const known = plugin_named(config, name);
  return known != nullptr ? *known : config.plugins.emplace_back(PluginConfig{name});
}

void merge_plugin(Config& config, const Setting& entry, const fs::path& folder) {
  entry.expect_keys({"name", "path", "options", "enabled"});
  const Setting* name_setting = entry.find("name");
  if (name_setting == nullptr) entry.fail("a plugin needs a 'name'");
  PluginConfig& plugin = add_plugin(config, plugin_name_from(*name_setting));
  plugin.entries.push_back(entry.place);
  if (const Setting* path = entry.find("path")) find_library(plugin, *path, folder);
  if (const Setting* enabled = entry.find("enabled")) plugin.enabled = truth_from(*enabled);
  if (const Setting* options = entry.find("options")) {
    for (const Setting& option : options->as_map())
      plugin.options[option.key] = option.is_blank() ? "" : option.as_text();
  }
}

/// An entry that has no library may be a slip, whose options are then lost. Or it is for another machine, so it is no
/// error.
void report_absent_plugins(Config& config) {
  std::vector<std::string> present;
  for (const PluginConfig& plugin : config.plugins) {
    if (!plugin.path.empty() && plugin.fault.empty()) present.push_back(plugin.name);
  }
  for (PluginConfig& plugin : config.plugins) {
    if (!plugin.path.empty()) continue;
    const std::string hint = did_you_mean(plugin.name, present);
    plugin.path = installed_library(plugin.name);
    plugin.fault = fmt::format("{}: no plugin named '{}' is installed, and the entry has no path{}",
                               plugin.entries.front(), plugin.name, hint);
    if (plugin.enabled || !hint.empty()) config.log.warn_once(plugin.fault);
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

/// Release 1.0.0 installed its defaults under etc/. An unedited copy holds nobody's choice, so it must not override
/// any.
bool is_stock_file(const fs::path& file) {
  static constexpr std::array<std::string_view, 5> digests{
      "993b19154021e274c07ca75b1356e2f1", "f9bd99d0db6670b7f8a265a66f6fb0e2", "2b1fa24492d186fdfdd72b16a23d69a7",
      "06dbea9a1e0fa31f7c7341e4866de0a6", "4a1df0d5fe5328d1d08112c6ab3f46be"};
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::find(digests.begin(), digests.end(), digest(bytes.view())) != digests.end();
}

/// Gathers files into a config, where each overrides those before it.
class ConfigLayers {
public:
  explicit ConfigLayers(Config defaults) : config_(std::move(defaults)) {}

  void add_file(const fs::path& file) { config_ = with_file(config_, file); }

  /// A file libarrayjit_NAME.so is the plugin NAME, unless that has a library already.
  void add_libraries(const std::vector<fs::path>& files) {
    for (const fs::path& file : files) {
      const std::string stem = file.stem();
      if (file.extension() != ".so" || !stem.starts_with(library_prefix)) continue;
      PluginConfig& plugin = add_plugin(config_, stem.substr(library_prefix.size()));
      if (plugin.path.empty()) plugin.path = file;
    }
  }

  /// A broken one changes nothing.
  void add_drop_ins(const std::vector<fs::path>& files) {
    add_libraries(files);
    for (const fs::path& file : files) {
      if (file.extension() == ".yml") ignored_.push_back(file.string() + ": a drop-in's name must end in .yaml");
      try {
        if (file.extension() == ".yaml") add_file(file);
      } catch (const Error& error) {
        ignored_.emplace_back(error.what());
        broken_.push_back({.name = file.stem(), .path = file, .fault = error.what()});
      }
    }
  }

  /// In name order, without hidden ones.
  std::vector<fs::path> files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code failure;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
      if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
    }
    if (std::error_code absent; failure && fs::exists(folder, absent)) {
      ignored_.push_back(fmt::format("{}: {}", folder.string(), failure.message()));
    }
    std::sort(files.begin(), files.end());
    return files;
  }

  /// Gives the warnings, once the last word on `log_level` is in.
  Config finish() && {
    for (const std::string& cause : ignored_) config_.log.warn_once("ignoring " + cause);
    // A broken drop-in stands in for the plugin that it is named after, unless that one works without it.
    for (PluginConfig& drop_in : broken_) {
      const PluginConfig* const known = plugin_named(config_, drop_in.name);
      if (known != nullptr && !known->path.empty()) drop_in.name = drop_in.path.filename();
      PluginConfig& plugin = add_plugin(config_, drop_in.name);
      plugin.path = drop_in.path;
      plugin.fault = drop_in.fault;
    }
    report_absent_plugins(config_);
    return std::move(config_);
  }

private:
  Config config_;
  std::vector<PluginConfig> broken_;
  std::vector<std::string> ignored_;
};

/// Relative paths that the user typed, unlike those in files, start from the working directory.
fs::path typed_path(const fs::path& path) {
  std::error_code gone;
  return path.empty() ? path : fs::current_path(gone) / path;
}

Config built_in_defaults() {
  Config config;
  config.default_backends = {"cc", "tcc"};
  config.tiered = {"tcc", "cc"};
  config.cache.directory = xdg_folder("XDG_CACHE_HOME", "~/.cache");
  for (const std::string& name : config.default_backends) config.plugins.push_back({name, installed_library(name)});
  return config;
}

void add_shipped_files(ConfigLayers& layers) {
  layers.add_libraries(layers.files_in(installed_plugin_folder()));
  layers.add_drop_ins(layers.files_in(installed_plugin_folder() / "plugins.d"));
}

void add_site_files(ConfigLayers& layers) {
  const fs::path file = installed_config_folder() / "config.yaml";
  if (std::error_code absent; fs::exists(file, absent) && !is_stock_file(file)) layers.add_file(file);
  std::vector<fs::path> drop_ins = layers.files_in(file.parent_path() / "plugins.d");
  std::erase_if(drop_ins, [](const fs::path& path) { return path.extension() == ".yaml" && is_stock_file(path); });
  layers.add_drop_ins(drop_ins);
}

/// A file that is named takes the place of the user's config.yaml, but not of the user's drop-ins.
void add_user_files(ConfigLayers& layers, const fs::path& named) {
  const fs::path folder = xdg_folder("XDG_CONFIG_HOME", "~/.config");
  std::error_code absent;
  if (!folder.empty()) layers.add_drop_ins(layers.files_in(folder / "plugins.d"));
  if (!named.empty()) {
    const fs::path beside = named.parent_path();
    if (!fs::equivalent(beside, folder, absent)) layers.add_drop_ins(layers.files_in(beside / "plugins.d"));
    layers.add_file(named);
  } else if (!folder.empty() && fs::exists(folder / "config.yaml", absent)) {
    layers.add_file(folder / "config.yaml");
  }
}

}  // namespace

Config load_config(const fs::path& user_file) {
  const auto named = environment_variable("ARRAYJIT_CONFIG");
  ConfigLayers layers(built_in_defaults());
  add_shipped_files(layers);
  add_site_files(layers);
  add_user_files(layers, typed_path(user_file.empty() && named ? expand_home(*named->text) : user_file));
  Config config = std::move(layers).finish();

  if (const auto backend = environment_variable("ARRAYJIT_BACKEND")) config.default_backends = backends_from(*backend);
  if (const auto threads = environment_variable("ARRAYJIT_THREADS")) config.threads = threads_from(*threads);
  if (const auto cache = environment_variable("ARRAYJIT_CACHE_DIR")) {
    config.cache.directory = typed_path(expand_home(*cache->text));
  }
  return config;
}

}  // namespace arrayjit::backends
