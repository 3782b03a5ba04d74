#include "runtime/backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "runtime/processors.hpp"
#include "runtime/thread_pool.hpp"

namespace arrayjit::runtime {
namespace {

int device_number(std::string_view text) {
  int number = -1;
  const char* const last = text.data() + text.size();
  if (std::from_chars(text.data(), last, number).ptr != last || number < 0) {
    throw Error(fmt::format("'{}' is not a device number", text));
  }
  return number;
}

/// Plugins' names may have underscores too, though they never start with a scheduler's. What comes before the name of a
/// known plugin counts as a scheduler, so that a misspelt one is reported as such.
bool starts_with_scheduler(std::string_view name, std::size_t underscore, const backends::Config& config) {
  const auto is_plugin = [&](std::string_view candidate) {
    return std::any_of(config.plugins.begin(), config.plugins.end(),
                       [&](const backends::PluginConfig& plugin) { return plugin.name == candidate; });
  };
  const auto& reserved = backends::scheduler_names;
  return std::find(reserved.begin(), reserved.end(), name.substr(0, underscore)) != reserved.end() ||
         (!is_plugin(name) && is_plugin(name.substr(underscore + 1)));
}

std::string spell(const BackendName& name) {
  return name.scheduler + "_" + name.plugin + (name.device == 0 ? "" : fmt::format(":{}", name.device));
}

int thread_count(const Options& options, const backends::Config& config) {
  if (options.threads == 0 && !config.threads) return std::min(usable_processors(), max_threads);
  const int threads = options.threads != 0 ? options.threads : config.threads.value_or(1);
  if (threads < 1 || threads > max_threads) {
    throw Error(fmt::format("the number of threads must be from 1 to {}, not {}", max_threads, threads));
  }
  return threads;
}

}  // namespace

BackendName parse_backend_name(std::string_view name, const backends::Config& config) {
  BackendName parts{config.scheduler, {}};
  if (const std::size_t colon = name.find(':'); colon != std::string_view::npos) {
    parts.device = device_number(name.substr(colon + 1));
    name = name.substr(0, colon);
  }
  const std::size_t underscore = name.find('_');
  if (underscore != std::string_view::npos && starts_with_scheduler(name, underscore, config)) {
    parts.scheduler = name.substr(0, underscore);
    name.remove_prefix(underscore + 1);
  }
  parts.plugin = name;
  return parts;
}

Backend::Backend(const backends::Config& config, const BackendName& name, int threads)
    : name_(spell(name)),
      threads_(threads),
      make_scheduler_(scheduler_named(name.scheduler)),
      plugin_(config, name.plugin, std::bind_front(parallel_for, threads)),
      device_(std::make_shared<const Device>(plugin_.open_device(name.device))),
      target_(plugin_.target(architecture())) {}

std::shared_ptr<const Module> Backend::compile(language::Checked checked) const {
  compiler::Lowered lowered = compiler::lower(checked.program, target_);
  backends::Code code = plugin_.compile(architecture(), lowered.kernels);
  return std::make_shared<const Module>(std::move(checked), std::move(lowered.routines), std::move(code));
}

std::string Backend::source(const compiler::Lowered& lowered) const {
  return plugin_.source(architecture(), lowered.kernels);
}

std::shared_ptr<Stream> Backend::make_stream() const { return std::make_shared<Stream>(device_, make_scheduler_); }

std::shared_ptr<Stream> Backend::take_stream() const {
  const std::lock_guard lock(idle_->mutex);
  if (idle_->streams.empty()) return make_stream();
  std::shared_ptr<Stream> stream = std::move(idle_->streams.back());
  idle_->streams.pop_back();
  return stream;
}

Backend start_backend(const Options& options) {
  const backends::Config config = backends::load_config(options.config);
  const int threads = thread_count(options, config);
  const std::vector<std::string> names =
      options.backend.empty() ? config.default_backends : std::vector{options.backend};
  if (names.empty()) throw Error("no backend was named, and the config has no default");
  std::string reasons;
  for (const std::string& name : names) {
    try {
      return {config, parse_backend_name(name, config), threads};
    } catch (const Error& error) {
      const std::string reason = fmt::format("cannot start the backend '{}': {}", name, error.what());
      if (names.size() == 1) throw Error(reason);
      config.log(backends::LogLevel::info, reason);
      reasons += "\n  " + reason;
    }
  }
  throw Error("none of the default backends works here:" + reasons);
}

}  // namespace arrayjit::runtime
