#include <fmt/core.h>

#include <algorithm>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "core/machine.hpp"
#include "runtime/backend.hpp"
#include "runtime/handles.hpp"

namespace arrayjit::runtime {
namespace {

int thread_count(const Options& options, const backends::Config& config) {
  if (options.threads == 0 && !config.threads) return std::min(usable_processors(), internal::max_threads);
  const int threads = options.threads != 0 ? options.threads : config.threads.value_or(1);
  if (threads < 1 || threads > internal::max_threads) {
    throw Error(fmt::format("the number of threads must be from 1 to {}, not {}", internal::max_threads, threads));
  }
  return threads;
}

std::vector<std::string> candidates(const Options& options, const backends::Config& config) {
  if (!options.backend.empty()) return {options.backend};
  std::vector<std::string> names = config.default_backends;
  if (options.architecture.empty()) return names;
  for (const backends::PluginConfig& plugin : config.plugins) {
    const bool is_listed = std::find(names.begin(), names.end(), plugin.name) != names.end();
    if (plugin.enabled && plugin.fault.empty() && !is_listed) names.push_back(plugin.name);
  }
  return names;
}

/// Whether a backend that cannot start can only be lacking something on this machine. Any other may be a slip in the
/// config, which would otherwise show only as slow code.
bool is_above_suspicion(const BackendName& name, const backends::Config& config) {
  const auto is_plain = [&](const backends::PluginConfig& plugin) {
    return plugin.name == name.plugin && plugin.fault.empty() && (plugin.options.empty() || !plugin.enabled);
  };
  return std::ranges::count(backends::scheduler_names, name.scheduler) != 0 &&
         std::ranges::any_of(config.plugins, is_plain);
}

}  // namespace

std::shared_ptr<const Backend> start_backend(const Options& options) {
  backends::Config config = config_for(options);
  config.log.threshold = options.log_level.value_or(config.log.threshold);
  const std::shared_ptr<Recorder> recorder = options.trace ? Handles::of(*options.trace) : nullptr;
  const int threads = thread_count(options, config);
  const std::vector<std::string> names = candidates(options, config);
  if (names.empty()) throw Error("no backend was named, and the config has no default");
  std::string reasons;
  for (const std::string& name : names) {
    bool may_fail_quietly = !options.architecture.empty();
    try {
      BackendName parts = parse_backend_name(name, config);
      parts.architecture = options.architecture;
      may_fail_quietly = may_fail_quietly || is_above_suspicion(parts, config);
      return std::make_shared<const Backend>(config, parts, threads, recorder);
    } catch (const Error& error) {
      const std::string reason = fmt::format("cannot start the backend '{}': {}", name, error.what());
      if (names.size() == 1) throw Error(reason);
      config.log(may_fail_quietly ? LogLevel::info : LogLevel::warning, reason);
      reasons += "\n  " + reason;
    }
  }
  if (options.architecture.empty()) throw Error("none of the default backends works here:" + reasons);
  throw Error(fmt::format("no plugin compiles for '{}' here:{}", options.architecture, reasons));
}

}  // namespace arrayjit::runtime
