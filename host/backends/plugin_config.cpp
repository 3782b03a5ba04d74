#include "backends/plugin_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/library.hpp"
#include "core/nearest.hpp"
#include "core/text.hpp"

namespace arrayjit::backends {
namespace {

namespace fs = std::filesystem;

bool is_word(const std::string& name) {
  return !name.empty() &&
         ascii_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
}

/// A name must not be mistaken for another part of `SCHEDULER_PLUGIN:DEVICE`.
const std::string& plugin_name_from(const Setting& setting) {
  const std::string& name = setting.as_text();
  if (!is_word(name)) setting.reject("made of letters, digits, '_' and '-'");
  if (name == "tiered") setting.fail("'tiered' is the name of a backend that arrayjit provides");
  for (const std::string_view scheduler : scheduler_names) {
    if (name.starts_with(scheduler)) {
      setting.fail(fmt::format("the plugin name '{}' may not start with the scheduler name '{}'", name, scheduler));
    }
  }
  return name;
}

void find_library(PluginConfig& plugin, const Setting& setting, const fs::path& folder) {
  const fs::path beside = setting.as_path(folder);
  const fs::path installed = setting.as_path(installed_plugin_folder());
  std::error_code ignored;
  const bool is_beside = fs::exists(beside, ignored);
  const bool is_found = is_beside || fs::exists(installed, ignored);
  // For a file that is in neither place, the error should name the place that was more likely meant.
  const bool is_installed = !is_beside && (is_found || !fs::path(setting.text()).has_parent_path());
  plugin.path = is_installed ? installed : beside;
  plugin.is_replaceable = false;
  plugin.missing.clear();
  if (!is_found && beside != installed) plugin.missing.push_back(is_installed ? beside : installed);
}

/// A new one has no path.
PluginConfig& find_or_add(Config& config, const std::string& name) {
  const auto found = std::ranges::find(config.plugins, name, &PluginConfig::name);
  return found != config.plugins.end() ? *found : config.plugins.emplace_back(PluginConfig{name});
}

std::vector<std::string> installed_names(const Config& config) {
  std::vector<std::string> names;
  for (const PluginConfig& plugin : config.plugins) {
    if (!plugin.path.empty() && plugin.fault.empty()) names.push_back(plugin.name);
  }
  return names;
}

/// Whether a `[SCHEDULER_]PLUGIN[:DEVICE]` has that plugin.
bool is_on_plugin(const std::string& backend, const std::string& plugin) {
  const std::string name = backend.substr(0, backend.find(':'));
  return name == plugin || std::ranges::any_of(scheduler_names, [&](std::string_view scheduler) {
           return name == fmt::format("{}_{}", scheduler, plugin);
         });
}

}  // namespace

void add_plugin_entry(Config& config, const Setting& entry, const fs::path& folder) {
  entry.expect_keys({"name", "path", "options", "enabled"});
  const auto name = entry.find("name");
  if (!name) entry.fail("a plugin needs a 'name'");
  PluginConfig& plugin = find_or_add(config, plugin_name_from(*name));
  plugin.entries.push_back(entry.place());
  if (const auto path = entry.find("path")) find_library(plugin, *path, folder);
  if (const auto enabled = entry.find("enabled")) plugin.enabled = enabled->as_bool();
  for (const Setting& option : entry.find("options").value_or(Setting{}).as_map()) {
    plugin.options[option.key] = option.node.IsNull() ? "" : option.as_text();
  }
}

void add_plugin_library(Config& config, const fs::path& file) {
  const std::string name = plugin_name_of(file);
  if (name.empty()) return;
  PluginConfig& plugin = find_or_add(config, name);
  if (!plugin.path.empty() && !plugin.is_replaceable) return;
  plugin.path = file;
  plugin.is_replaceable = true;
}

void add_broken_drop_in(Config& config, const fs::path& file, const std::string& fault) {
  const bool works_without = !find_or_add(config, file.stem()).path.empty();
  PluginConfig& plugin = find_or_add(config, works_without ? file.filename() : file.stem());
  plugin.path = file;
  plugin.fault = fault;
}

void report_absent_plugins(Config& config, const std::vector<std::string>& listed) {
  const std::vector<std::string> present = installed_names(config);
  for (PluginConfig& plugin : config.plugins) {
    if (!plugin.path.empty()) continue;
    const std::string hint = did_you_mean(plugin.name, present);
    plugin.path = installed_library(plugin.name);
    plugin.fault = fmt::format("{}: no plugin named '{}' is installed, and the entry has no path{}",
                               plugin.entries.front(), plugin.name, hint);
    const auto is_on_it = [&](const std::string& backend) { return is_on_plugin(backend, plugin.name); };
    if (hint.empty() && std::ranges::any_of(listed, is_on_it)) plugin.enabled = false;
    if (plugin.enabled || !hint.empty()) config.log.warn_once(plugin.fault);
  }
}

bool is_left_out(const Config& config, const std::string& plugin) {
  const auto found = std::ranges::find(config.plugins, plugin, &PluginConfig::name);
  if (found != config.plugins.end()) return !found->enabled;
  std::vector<std::string> known = installed_names(config);
  known.insert(known.end(), scheduler_names.begin(), scheduler_names.end());
  known.emplace_back("tiered");
  return is_word(plugin) && did_you_mean(plugin, known).empty();
}

}  // namespace arrayjit::backends
