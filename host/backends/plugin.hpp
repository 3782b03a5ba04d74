#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "backends/cache.hpp"
#include "backends/config.hpp"
#include "backends/device.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/target.hpp"

namespace arrayjit::backends {

/// The threads that a plugin may borrow.
struct Threads {
  int count;
  /// Does what `aj_host.parallel_for` promises on that many threads, or throws.
  void (*parallel_for)(int threads, std::int64_t count, std::uint64_t scratch_bytes, aj_range_task task, void* closure);
};

/// A started plugin. Copies share the instance, which stops when they and all that they made are gone.
/// Any thread may call it. Failures are `Error`s.
class Plugin {
public:
  /// Loads the library of the plugin that `config` calls `name`, and starts an instance. If that plugin is unknown,
  /// disabled, broken or cannot work here, the error gives the reason.
  Plugin(const Config& config, std::string_view name, Threads threads);

  const std::string& name() const { return name_; }

  /// At least 1: having none is an error with the reason.
  int device_count() const;
  DeviceInfo describe_device(int ordinal) const;
  PluginDevice open_device(int ordinal) const;

  // An architecture is a `DeviceInfo::architecture`, or a user's word for one.
  compiler::Target target(const std::string& architecture) const;
  /// Goes through the kernel cache, if the plugin can export its code.
  Code compile(const std::string& architecture, std::span<const ir::Kernel> kernels) const;
  /// What `compile` would give, if that needs no compiling.
  std::optional<Code> find_cached(const std::string& architecture, std::span<const ir::Kernel> kernels) const;
  /// The text that `compile` compiles. An error if the plugin has none.
  std::string source(const std::string& architecture, std::span<const ir::Kernel> kernels) const;

  /// The vendor's table of that name. An error if there is none.
  const void* extension(const std::string& name) const;

  // The ABI's own forms, for checking that a plugin keeps to it.
  aj_target describe_target(const std::string& architecture) const;
  const Handle<aj_instance>& instance() const { return instance_; }

private:
  /// Nothing if the plugin's code cannot be cached.
  std::optional<std::string> key_for(const std::string& architecture, const aj_module& module) const;

  std::string name_;
  std::string library_digest_;
  Log log_;
  KernelCache cache_;
  Handle<aj_instance> instance_;
};

}  // namespace arrayjit::backends
