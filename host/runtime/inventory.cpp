#include "arrayjit/backends.hpp"
#include "arrayjit/error.hpp"
#include "backends/plugin.hpp"
#include "runtime/thread_pool.hpp"

namespace arrayjit {
namespace {

PluginStatus probe(const backends::Config& config, const backends::PluginConfig& entry) {
  PluginStatus status{.name = entry.name, .path = entry.path, .entries = entry.entries, .missing = entry.missing};
  try {
    const backends::Plugin plugin(config, entry.name, std::bind_front(runtime::parallel_for, 1));
    const int count = plugin.device_count();
    for (int ordinal = 0; ordinal < count; ++ordinal) status.devices.push_back(plugin.describe_device(ordinal).name);
  } catch (const Error& error) {
    status.devices.clear();
    status.reason = error.what();
  }
  return status;
}

CacheStatus visit_cache(const Options& options, backends::CacheUsage (backends::KernelCache::*visit)() const) {
  const backends::Config config = backends::load_config(options.config);
  const backends::CacheUsage usage = (backends::KernelCache(config.cache, config.log).*visit)();
  return {config.cache.directory.string(), usage.entries, usage.bytes, config.cache.max_bytes};
}

}  // namespace

std::vector<PluginStatus> list_plugins(const Options& options) {
  const backends::Config config = backends::load_config(options.config);
  std::vector<PluginStatus> plugins;
  plugins.reserve(config.plugins.size());
  for (const backends::PluginConfig& entry : config.plugins) plugins.push_back(probe(config, entry));
  return plugins;
}

CacheStatus cache_status(const Options& options) { return visit_cache(options, &backends::KernelCache::usage); }

CacheStatus clear_cache(const Options& options) { return visit_cache(options, &backends::KernelCache::clear); }

}  // namespace arrayjit
