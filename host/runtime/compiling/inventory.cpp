#include <fmt/core.h>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "backends/plugin.hpp"
#include "core/text.hpp"
#include "runtime/compiling/backend.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace arrayjit {
namespace {

std::string details_of(const backends::Plugin& plugin, const backends::DeviceInfo& device) {
  std::string text = device.architecture;
  if (device.memory_bytes != 0) text += ", " + describe_bytes(device.memory_bytes);
  try {
    const aj_target target = plugin.describe_target(device.architecture);
    if ((target.types & (1U << AJ_F64)) == 0) text += "; has no f64";
    if ((target.flags & AJ_TARGET_NO_SUBNORMALS) != 0) text += "; flushes subnormals to zero";
  } catch (const Error& error) {
    text += fmt::format("; nothing can be compiled for it: {}", error.what());
  }
  return text;
}

internal::PluginReport probe(const backends::Config& config, const backends::PluginConfig& entry) {
  internal::PluginReport report{{entry.name, entry.path}, entry.entries, entry.missing};
  PluginStatus& status = report.status;
  try {
    const backends::Plugin plugin(config, entry.name, {1, runtime::parallel_for});
    const int count = plugin.device_count();
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      const backends::DeviceInfo device = plugin.describe_device(ordinal);
      status.devices.push_back(device.name);
      report.details.push_back(details_of(plugin, device));
    }
  } catch (const Error& error) {
    status.devices.clear();
    report.details.clear();
    status.reason = error.what();
  }
  return report;
}

internal::CacheStatus visit_cache(const Options& options,
                                  backends::CacheUsage (backends::KernelCache::*visit)() const) {
  const backends::Config config = runtime::config_for(options);
  const backends::CacheUsage usage = (backends::KernelCache(config.cache, config.log).*visit)();
  return {config.cache.directory.string(), usage.entries, usage.bytes, config.cache.max_bytes};
}

}  // namespace

std::vector<internal::PluginReport> internal::report_plugins(const Options& options) {
  const backends::Config config = runtime::config_for(options);
  std::vector<PluginReport> plugins;
  plugins.reserve(config.plugins.size());
  for (const backends::PluginConfig& entry : config.plugins) plugins.push_back(probe(config, entry));
  return plugins;
}

std::vector<PluginStatus> list_plugins(const Options& options) {
  std::vector<PluginStatus> plugins;
  for (const internal::PluginReport& report : internal::report_plugins(options)) plugins.push_back(report.status);
  return plugins;
}

internal::CacheStatus internal::cache_status(const Options& options) {
  return visit_cache(options, &backends::KernelCache::usage);
}

internal::CacheStatus internal::clear_cache(const Options& options) {
  return visit_cache(options, &backends::KernelCache::clear);
}

}  // namespace arrayjit
