#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <set>

#include "arrayjit/internal.hpp"
#include "conformance/checks.hpp"
#include "conformance/isolate.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace arrayjit {
namespace conformance {
namespace {

namespace fs = std::filesystem;

constexpr const char* plugin_name = "under-test";

/// Enough to show a race, whatever the machine has.
constexpr int default_threads = 4;

std::string yaml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char letter : text) {
    const bool is_plain = letter >= ' ' && letter != '"' && letter != '\\';
    quoted += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\x{:02x}", letter);
  }
  return quoted + '"';
}

/// A config with no cache, where the library at `path` has the options of the user's first entry for it.
std::string config_text(const fs::path& path, const backends::Config& user) {
  std::string options;
  for (const backends::PluginConfig& entry : user.plugins) {
    if (std::error_code absent; !fs::equivalent(entry.path, path, absent)) continue;
    for (const auto& [key, value] : entry.options) options += yaml_string(key) + ": " + yaml_string(value) + ", ";
    break;
  }
  return fmt::format("log_level: {}\ncache: {{max_size: 0}}\nplugins: [{{name: {}, path: {}, options: {{{}}}}}]\n",
                     backends::log_level_names[static_cast<std::size_t>(user.log.threshold)], plugin_name,
                     yaml_string(path.string()), options);
}

/// The path of a file that lasts as long as the process, and leaves nothing behind if that crashes.
std::string file_in_memory(std::string_view text) {
  const int file = memfd_create("config.yaml", MFD_CLOEXEC);
  const bool is_written = file >= 0 && write(file, text.data(), text.size()) == std::ssize(text);
  expect(is_written, fmt::format("cannot write a config for the checks: {}", std::strerror(errno)));
  return fmt::format("/proc/self/fd/{}", file);
}

/// `is_new` says that no earlier device had the same architecture, and so the same code.
/// False if the device is not fit to be checked.
bool check_device(Suite& suite, const std::function<Machine()>& start, Options options, int ordinal, bool is_new) {
  if (!suite.check("load, start, open a device and stop", start)) {
    suite.skip("all other checks", "the plugin does not start");
    return false;
  }
  const Machine machine = start();
  if (!check_capabilities(suite, machine)) {
    suite.skip("all other checks", "kernels cannot be made for the target");
    return false;
  }
  if (is_new) check_instructions(suite, machine);
  check_slots(suite, machine, start);
  check_products(suite, machine);
  for (const std::string_view scheduler : backends::scheduler_names) {
    options.backend = fmt::format("{}_{}:{}", scheduler, plugin_name, ordinal);
    // A program's kernels are the same under every scheduler, and a GPU's compiler is slow.
    if (is_new && (!machine.target.workgroups || scheduler == "native")) {
      check_programs(suite, std::string(scheduler), options, machine.target.f64);
    }
    check_streams(suite, std::string(scheduler), options, ordinal);
  }
  return true;
}

void check_everything(Suite& suite, const std::string& config, int threads) {
  const Options options{.config = file_in_memory(config), .threads = threads};
  const auto start = [&](int ordinal) {
    return Machine({backends::load_config(options.config), plugin_name, {threads, runtime::parallel_for}}, ordinal);
  };
  if (!check_device(suite, std::bind_front(start, 0), options, 0, true)) return;
  const backends::Plugin plugin = start(0).plugin;
  std::set<std::string> architectures = {plugin.describe_device(0).architecture};
  for (int ordinal = 1; ordinal < plugin.device_count(); ++ordinal) {
    suite.prefix = fmt::format("device {}, ", ordinal);
    const bool is_new = architectures.insert(plugin.describe_device(ordinal).architecture).second;
    check_device(suite, std::bind_front(start, ordinal), options, ordinal, is_new);
  }
}

}  // namespace
}  // namespace conformance

std::vector<internal::PluginCheck> internal::check_plugin(const std::string& path, const Options& options,
                                                          std::chrono::seconds timeout) {
  using namespace conformance;
  expect(!path.empty(), "the path of the plugin is empty");
  const int threads = options.threads == 0 ? default_threads : options.threads;
  expect(threads >= 1 && threads <= internal::max_threads,
         fmt::format("the number of threads must be from 1 to {}, not {}", internal::max_threads, threads));
  backends::Config user = backends::load_config(options.config);
  user.log.threshold = options.log_level.value_or(user.log.threshold);
  const std::string config = config_text(fs::absolute(path), user);
  return run_isolated([&](Suite& suite) { check_everything(suite, config, threads); }, timeout);
}

}  // namespace arrayjit
