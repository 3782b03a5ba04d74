#include "runtime/compiling/backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace arrayjit::runtime {
namespace {

/// Stands where a plugin's name would, for the two plugins that the config lists under it.
constexpr std::string_view tiered_name = "tiered";

int device_number(std::string_view text) {
  int number = -1;
  const char* const last = text.data() + text.size();
  if (std::from_chars(text.data(), last, number).ptr != last || text.starts_with('-') || number < 0) {
    throw Error(fmt::format("'{}' is not a device number", text));
  }
  return number;
}

bool is_scheduler(std::string_view name) {
  const auto& known = backends::scheduler_names;
  return std::find(known.begin(), known.end(), name) != known.end();
}

/// Plugins' names may have underscores too, though they never start with a scheduler's. What comes before the name of a
/// known plugin counts as a scheduler, so that a misspelt one is reported as such.
bool starts_with_scheduler(std::string_view name, std::size_t underscore, const backends::Config& config) {
  const auto is_plugin = [&](std::string_view candidate) {
    return candidate == tiered_name ||
           std::any_of(config.plugins.begin(), config.plugins.end(),
                       [&](const backends::PluginConfig& plugin) { return plugin.name == candidate; });
  };
  return is_scheduler(name.substr(0, underscore)) || (!is_plugin(name) && is_plugin(name.substr(underscore + 1)));
}

std::string spell(const BackendName& name) {
  return name.scheduler + "_" + name.plugin + (name.device == 0 ? "" : fmt::format(":{}", name.device));
}

std::vector<Tier> start_tiers(const backends::Config& config, const BackendName& name, int threads) {
  if (is_scheduler(name.plugin)) {
    throw Error(fmt::format("'{0}' is a scheduler, so a plugin's name must follow it: {0}_PLUGIN", name.plugin));
  }
  std::vector<Tier> tiers;
  for (const std::string& part : name.plugin == tiered_name ? config.tiered : std::vector{name.plugin}) {
    const backends::Plugin plugin(config, part, {threads, parallel_for});
    schedule_drain(plugin.instance().table, After::starting);
    backends::DeviceInfo device{.name = {}, .architecture = name.architecture};
    if (name.architecture.empty()) device = plugin.describe_device(name.device);
    const std::string& architecture = device.architecture;
    if ((plugin.describe_target(architecture).flags & AJ_TARGET_NO_SUBNORMALS) != 0) {
      config.log(LogLevel::warning,
                 fmt::format("{} flushes subnormal floats to zero, unlike other backends", spell(name)));
    }
    tiers.push_back({plugin, architecture, plugin.target(architecture), device.other_architectures});
  }
  if (tiers.empty()) throw Error("the config names no plugins under 'tiered'");
  return tiers;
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

Backend::Backend(const backends::Config& config, const BackendName& name, int threads,
                 std::shared_ptr<Recorder> recorder)
    : threads_(threads),
      named_ordinal_(name.device),
      streams_(config.streams),
      session_(new Session{spell(name), scheduler_named(name.scheduler), start_tiers(config, name, threads), config.log,
                           std::move(recorder)}) {
  const std::string place =
      name.architecture.empty() ? "on " + device()->driver().info().name : "for " + name.architecture;
  session_->log(LogLevel::info, fmt::format("started {} {}, with {} threads", session_->name, place, threads));
}

std::shared_ptr<OpenDevice> Backend::device(int ordinal) const {
  const std::lock_guard lock(mutex_);
  if (devices_.contains(ordinal)) return devices_.at(ordinal);
  auto opened = std::make_shared<OpenDevice>(session_, ordinal);
  const ForkDelay delay;
  return devices_[ordinal] = std::move(opened);
}

std::vector<std::shared_ptr<OpenDevice>> Backend::open_devices() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<OpenDevice>> open;
  open.reserve(devices_.size());
  for (const auto& [ordinal, device] : devices_) open.push_back(device);
  return open;
}

int Backend::suggested_streams() const {
  if (const int* count = std::get_if<int>(&streams_)) return *count;
  const backends::DeviceInfo info = device()->driver().info();
  switch (std::get<backends::StreamPolicy>(streams_)) {
    case backends::StreamPolicy::for_parallel_copying: return 1 + info.copy_engines;
    case backends::StreamPolicy::most_parallel_streams:
      return info.host_memory ? threads_ : std::max(info.processors, 1);
    default: return 1;
  }
}

std::shared_ptr<const Batch> Backend::lower(language::Checked checked) const {
  return std::make_shared<const Batch>(session_, std::move(checked));
}

Backend::CallStream& Backend::take_stream() const {
  CallStream& taken = [&]() -> CallStream& {
    const std::lock_guard lock(mutex_);
    for (CallStream& known : call_streams_) {
      if (!known.is_taken.exchange(true, std::memory_order_acquire)) return known;
    }
    const ForkDelay delay;
    return call_streams_.emplace_front();
  }();
  if (taken.stream && taken.stream->timeline().is_lost_to_fork()) taken.stream.reset();
  return taken;
}

void Backend::close() const {
  session_->is_closed = true;
  for (const std::shared_ptr<OpenDevice>& device : open_devices()) {
    for (const std::shared_ptr<Stream>& stream : device->streams()) stream->finish_closing();
  }
  session_->log(LogLevel::info, "shut down " + name());
}

std::string Backend::debug_info() const {
  std::string text = fmt::format("{}: {} threads in a kernel\n", name(), threads_);
  for (const auto& [plugin, architecture, target, substitutes, compiled] : session_->tiers) {
    text += fmt::format("  plugin {} for {}: {} registers of {} bytes\n", plugin.name(), architecture,
                        target.vector_registers, target.vector_bytes);
  }
  for (const std::shared_ptr<OpenDevice>& device : open_devices()) {
    text += fmt::format("  device {} ({}): {} bytes in use\n", device->ordinal(), device->driver().info().name,
                        device->memory_in_use());
    for (const std::shared_ptr<Stream>& stream : device->streams()) text += "    " + stream->debug_info() + "\n";
  }
  return text;
}

backends::Config config_for(const Options& options) {
  // By then the static objects of the YAML library are gone.
  if (is_exiting()) throw Error("cannot read the config: the process is exiting");
  const ForkDelay delay;  // And until then, it makes them on first use.
  return backends::load_config(options.config, options.backend);
}

}  // namespace arrayjit::runtime
