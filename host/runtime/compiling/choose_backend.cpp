#include <fmt/format.h>

#include <algorithm>

#include "arrayjit/error.hpp"
#include "arrayjit/internal.hpp"
#include "core/machine.hpp"
#include "runtime/compiling/backend.hpp"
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
  std::vector<std::string> names = config.default_backends;
  if (options.architecture.empty() || !options.backend.empty()) return names;
  for (const backends::PluginConfig& plugin : config.plugins) {
    const bool is_listed = std::find(names.begin(), names.end(), plugin.name) != names.end();
    if (plugin.enabled && plugin.fault.empty() && !is_listed) names.push_back(plugin.name);
  }
  return names;
}

/// How a plugin's error starts if the machine has no device for it, or no driver at all. See `count_devices` in
/// plugin.h.
constexpr std::string_view absent_device = "not on this machine: ";

/// Otherwise a missing compiler or a broken driver would show only as slow code.
void warn_of_fallback(const backends::Log& log, const std::string& used, const std::vector<std::string>& faults) {
  std::string causes = fmt::to_string(fmt::join(faults, "; "));
  std::replace(causes.begin(), causes.end(), '\n', ' ');
  log.warn_once(fmt::format(
      "using '{0}', which may be much slower: {1} (to silence this, name the backend, as with ARRAYJIT_BACKEND={0})",
      used, causes));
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
  std::vector<std::string> faults;  // Those reasons that someone should mend.
  for (const std::string& name : names) {
    bool is_expected = !options.architecture.empty();
    try {
      BackendName parts = parse_backend_name(name, config);
      parts.architecture = options.architecture;
      is_expected = is_expected || backends::is_left_out(config, parts.plugin);
      auto backend = std::make_shared<const Backend>(config, parts, threads, recorder);
      if (!faults.empty()) warn_of_fallback(config.log, name, faults);
      return backend;
    } catch (const Error& error) {
      const std::string reason = fmt::format("cannot start the backend '{}': {}", name, error.what());
      if (names.size() == 1) throw Error(reason);
      if (is_expected || std::string_view(error.what()).starts_with(absent_device)) {
        config.log(LogLevel::info, reason);
      } else {
        faults.push_back(reason);
      }
      reasons += "\n  " + reason;
    }
  }
  if (options.architecture.empty()) throw Error("none of these backends works here:" + reasons);
  throw Error(fmt::format("no plugin compiles for '{}' here:{}", options.architecture, reasons));
}

}  // namespace arrayjit::runtime
