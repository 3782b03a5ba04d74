#include "backends/plugin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"
#include "backends/gpu_extension.hpp"
#include "backends/library.hpp"
#include "core/nearest.hpp"
#include "sdk/system.hpp"

namespace arrayjit::backends {
namespace {

/// Asked once, since the C library reads a file for it.
const int online_processors = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));

const PluginConfig& find_plugin(const Config& config, std::string_view name) {
  std::vector<std::string> names;
  for (const PluginConfig& plugin : config.plugins) {
    if (plugin.name == name) {
      if (!plugin.fault.empty()) throw Error(plugin.fault);
      if (!plugin.enabled) throw Error(fmt::format("the config disables the plugin '{}'", name));
      return plugin;
    }
    if (plugin.fault.empty()) names.push_back(plugin.name);
  }
  if (names.empty()) {
    throw Error(fmt::format("no plugin is named '{}', and none is in {}", name, installed_plugin_folder().string()));
  }
  throw Error(fmt::format("no plugin is named '{}'{}", name, did_you_mean(name, names)));
}

/// What lies behind an `aj_host`.
struct HostServices {
  HostServices(Log log, Threads threads) : log(log), threads(threads) {}

  static void log_message(void* context, std::uint32_t level, const char* message) {
    static_cast<HostServices*>(context)->log(static_cast<LogLevel>(std::min<std::uint32_t>(level, AJ_LOG_DEBUG)),
                                             message);
  }

  static int run_ranges(void* context, std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task,
                        void* closure) {
    try {
      const Threads& threads = static_cast<HostServices*>(context)->threads;
      threads.parallel_for(threads.count, count, scratch_bytes, task, closure);
      return 0;
    } catch (const std::exception&) {
      return 1;
    }
  }

  Log log;
  Threads threads;
  aj_host table{sizeof(aj_host), this, log_message, run_ranges, static_cast<std::uint32_t>(threads.count), 0};
};

Handle<aj_instance> start_instance(const PluginConfig& config, std::shared_ptr<HostServices> services) {
  const aj_plugin& table = load_plugin_library(config.path).table;
  std::vector<aj_option> options;
  options.reserve(config.options.size());
  for (const auto& [key, value] : config.options) options.push_back({key.c_str(), value.c_str()});
  claim_driver(table);
  const auto delay = delay_forks_for(table);
  aj_instance* instance = nullptr;
  check(table.start(&services->table, options.data(), options.size(), &instance));
  return Handle<HostServices>{&table, std::move(services)}.adopt(instance, table.stop);
}

/// Kernels as the ABI has them, for as long as the originals last.
class ModuleView {
public:
  explicit ModuleView(std::span<const ir::Kernel> kernels) {
    for (const ir::Kernel& kernel : kernels) {
      kernels_.push_back({.size = sizeof(aj_kernel),
                          .hint = kernel.hint.c_str(),
                          .instructions = kernel.instructions.data(),
                          .lane_table = kernel.lane_table.data(),
                          .instruction_count = static_cast<std::uint32_t>(kernel.instructions.size()),
                          .buffer_count = kernel.buffer_count,
                          .scalar_count = kernel.scalar_count,
                          .workgroup = kernel.workgroup,
                          .scratch_bytes = kernel.scratch_bytes});
    }
    for (const aj_kernel& kernel : kernels_) pointers_.push_back(&kernel);
    module_ = {sizeof(aj_module), pointers_.data(), static_cast<std::uint32_t>(pointers_.size()), 0};
  }
  ModuleView(const ModuleView&) = delete;
  ModuleView& operator=(const ModuleView&) = delete;

  const aj_module& get() const { return module_; }

  std::vector<KernelNeeds> needs() const {
    std::vector<KernelNeeds> all;
    all.reserve(kernels_.size());
    for (const aj_kernel& kernel : kernels_) all.push_back({kernel.scratch_bytes, kernel.workgroup});
    return all;
  }

private:
  std::vector<aj_kernel> kernels_;
  std::vector<const aj_kernel*> pointers_;
  aj_module module_{};
};

std::string take(const aj_bytes& bytes) {
  std::string copy(static_cast<const char*>(bytes.data), bytes.length);
  if (bytes.release != nullptr) bytes.release(bytes.owner);
  return copy;
}

/// For a failure that only keeps code out of the cache.
bool succeeds(aj_error* error, const Log& log) {
  try {
    check(error);
    return true;
  } catch (const Error& failure) {
    log(LogLevel::info, fmt::format("not using the kernel cache: {}", failure.what()));
    return false;
  }
}

/// GPU code is compiled for an architecture, perhaps with no device at hand, so it is made to fill the largest.
constexpr int gpu_processors = 128;

bool offers(const aj_target& target, aj_op op) { return (target.optional_ops & AJ_OPTIONAL_OP_BIT(op)) != 0; }

/// A plugin may say "no limit" with the largest number. These are beyond any use, and safe to compute with.
constexpr std::uint32_t most_threads_or_registers = 1 << 16;
constexpr std::uint64_t most_fast_bytes = std::uint64_t{1} << 30;

int count_of(std::uint32_t figure) { return static_cast<int>(std::min(figure, most_threads_or_registers)); }
std::int64_t bytes_of(std::uint64_t figure) { return static_cast<std::int64_t>(std::min(figure, most_fast_bytes)); }

/// What the host uses of a register. Lanes are of 4 or 8 bytes, and plugin.h promises a power of two, at most 16.
int usable_vector_bytes(const aj_target& target) {
  return target.vector_bytes < 8 ? 0 : static_cast<int>(std::bit_floor(std::min(target.vector_bytes, 16U * 4)));
}

compiler::WorkgroupLimits workgroups_of(const aj_target& target) {
  compiler::WorkgroupLimits workgroups;
  workgroups.threads = count_of(target.max_workgroup);
  workgroups.atomic_add = offers(target, AJ_OP_ATOMIC_ADD);
  // Workgroups are powers of two, and one that shuffles is promised to be a multiple of the subgroup.
  const bool subgroups_fit = std::has_single_bit(target.subgroup) && target.subgroup <= target.max_workgroup;
  if (offers(target, AJ_OP_SUBGROUP_SHUFFLE) && subgroups_fit) workgroups.subgroup = count_of(target.subgroup);
  if (target.vector_registers != 0) workgroups.registers = count_of(target.vector_registers);
  if (target.workgroup_bytes != 0) workgroups.bytes = bytes_of(target.workgroup_bytes);
  if (workgroups.bytes < 16) workgroups.threads = 1;  // Threads could not share even one aligned buffer.
  return workgroups;
}

std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

Plugin::Plugin(const Config& config, std::string_view name, Threads threads)
    : name_(name),
      library_digest_(load_plugin_library(find_plugin(config, name).path).digest),
      log_(config.log),
      cache_(config.cache, config.log),
      instance_(start_instance(find_plugin(config, name), std::make_shared<HostServices>(log_, threads))) {}

int Plugin::device_count() const {
  std::uint32_t count = 0;
  check(instance_.table->count_devices(instance_.get(), &count));
  if (count == 0) throw Error(fmt::format("the plugin '{}' found no device", name_));
  return static_cast<int>(count);
}

DeviceInfo Plugin::describe_device(int ordinal) const {
  if (const int count = device_count(); ordinal < 0 || ordinal >= count) {
    throw Error(fmt::format("the plugin '{}' has no device {}: it has {}, counted from 0", name_, ordinal, count));
  }
  aj_device_info info{};
  info.size = sizeof info;
  check(instance_.table->describe_device(instance_.get(), ordinal, &info));
  const char* others = nullptr;
  if (const auto list = gpu_extension(instance_).other_architectures) check(list(instance_.get(), ordinal, &others));
  return {.name = text_or_empty(info.name),
          .architecture = text_or_empty(info.architecture),
          .memory_bytes = info.memory_bytes,
          .host_memory = (info.flags & AJ_DEVICE_HOST_MEMORY) != 0,
          .processors = static_cast<int>(info.processors),
          .copy_engines = static_cast<int>(info.copy_engines),
          .other_architectures = sdk::words_of(text_or_empty(others))};
}

PluginDevice Plugin::open_device(int ordinal) const {
  const aj_plugin& table = *instance_.table;
  DeviceInfo info = describe_device(ordinal);
  if (!info.host_memory && (table.allocate == nullptr || table.deallocate == nullptr || table.copy == nullptr)) {
    throw Error(fmt::format("the plugin '{}' has its own memory, so needs allocate, deallocate and copy", name_));
  }
  aj_device* device = nullptr;
  check(table.open_device(instance_.get(), ordinal, &device));
  return {instance_.adopt(device, table.close_device), std::move(info)};
}

aj_target Plugin::describe_target(const std::string& architecture) const {
  aj_target target{};
  target.size = sizeof target;
  check(instance_.table->describe_target(instance_.get(), architecture.c_str(), &target));
  return target;
}

compiler::Target Plugin::target(const std::string& architecture) const {
  const aj_target described = describe_target(architecture);
  compiler::Target target;
  target.vector_bytes = usable_vector_bytes(described);
  target.fast_fma = (described.flags & AJ_TARGET_FAST_FMA) != 0;
  target.prefetch = offers(described, AJ_OP_PREFETCH);
  target.gathers = offers(described, AJ_OP_GATHER) && target.vector_bytes != 0;
  target.popcount = offers(described, AJ_OP_POPCOUNT);
  target.streams = offers(described, AJ_OP_STREAM);
  target.breaks = (described.flags & AJ_TARGET_BREAKS) != 0 || described.max_workgroup != 0;
  target.f64 = (described.types & (1U << AJ_F64)) != 0;
  if (described.vector_registers != 0) target.vector_registers = count_of(described.vector_registers);
  if (described.l1_bytes != 0) target.l1_bytes = bytes_of(described.l1_bytes);
  if (described.l2_bytes != 0) target.l2_bytes = bytes_of(described.l2_bytes);
  target.processors = online_processors;
  if (described.max_workgroup != 0) {
    target.workgroups = workgroups_of(described);
    target.vector_bytes = 0;
    target.processors = gpu_processors;
  }
  if (instance_.table->accept_product != nullptr) {
    target.products.accept = [instance = instance_, architecture](const aj_product& product) {
      return instance.table->accept_product(instance.get(), architecture.c_str(), &product);
    };
  }
  return target;
}

std::optional<std::string> Plugin::key_for(const std::string& architecture, const aj_module& module) const {
  const char* fingerprint =
      instance_.table->export_code == nullptr ? nullptr : describe_target(architecture).fingerprint;
  return fingerprint == nullptr ? std::nullopt : std::optional(cache_key(module, library_digest_ + fingerprint));
}

std::optional<Code> Plugin::find_cached(const std::string& architecture, std::span<const ir::Kernel> kernels) const {
  const aj_plugin& table = *instance_.table;
  const ModuleView module(kernels);
  const std::optional<std::string> key = key_for(architecture, module.get());
  const std::optional<std::string> cached = key ? cache_.find(*key) : std::nullopt;
  aj_code* made = nullptr;
  if (!cached || !succeeds(table.import_code(instance_.get(), cached->data(), cached->size(), &made), log_)) return {};
  log_(LogLevel::debug, fmt::format("{}: the cache has a module of {} kernels", name_, kernels.size()));
  return Code{instance_.adopt(made, table.release_code), module.needs()};
}

Code Plugin::compile(const std::string& architecture, std::span<const ir::Kernel> kernels) const {
  if (std::optional<Code> cached = find_cached(architecture, kernels)) return *cached;
  log_(LogLevel::debug, fmt::format("{}: compiling a module of {} kernels", name_, kernels.size()));
  const aj_plugin& table = *instance_.table;
  const ModuleView module(kernels);
  aj_code* made = nullptr;
  check(table.compile(instance_.get(), architecture.c_str(), &module.get(), &made));
  Code code{instance_.adopt(made, table.release_code), module.needs()};

  aj_bytes bytes{};
  const std::optional<std::string> key = key_for(architecture, module.get());
  if (key && succeeds(table.export_code(made, &bytes), log_)) cache_.store(*key, take(bytes));
  return code;
}

std::string Plugin::source(const std::string& architecture, std::span<const ir::Kernel> kernels) const {
  if (instance_.table->print_source == nullptr) throw Error(fmt::format("the plugin '{}' has no source text", name_));
  aj_bytes text{};
  check(instance_.table->print_source(instance_.get(), architecture.c_str(), &ModuleView(kernels).get(), &text));
  return take(text);
}

const void* Plugin::extension(const std::string& name) const {
  const auto find = instance_.table->extension;
  if (const void* table = find == nullptr ? nullptr : find(instance_.get(), name.c_str())) return table;
  throw Error(fmt::format("the plugin '{}' has no extension '{}'", name_, name));
}

}  // namespace arrayjit::backends
