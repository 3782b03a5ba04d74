#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "arrayjit/plugin.h"
#include "sdk/dialect.hpp"
#include "sdk/driver/calls.hpp"
#include "sdk/helper.hpp"

// The parts that a `DriverPlugin` has to write. Any thread may call them, and failures are
// exceptions.

namespace arrayjit::sdk {

/// Generated kernels must follow plugin.h's arithmetic. Hand-written ones get the vendor's defaults.
enum class Author : bool { host, user };

/// Needs no device and no driver.
class GpuCompiler {
public:
  virtual ~GpuCompiler() = default;

  /// What decides the code, besides the architecture and the plugin's own file.
  virtual std::string identity() const = 0;
  /// Need give only `subgroup` and `workgroup_bytes`. Throws for an unknown architecture.
  virtual aj_target target(const std::string& architecture) const = 0;
  virtual const Dialect& dialect() const = 0;
  virtual Compiled compile(const std::string& architecture, const std::string& source, Author author) const = 0;
};

struct Grid {
  std::array<std::uint32_t, 3> groups;
  std::array<std::uint32_t, 3> threads;
  std::uint32_t shared_bytes = 0;
};

/// An open device. Each `void*` is an address, on the device or on the host.
class Gpu {
public:
  /// A driver's stream, event, module or function. It converts to and from the driver's own type.
  class Opaque {
  public:
    Opaque() = default;
    Opaque(void* handle) : handle_(handle) {}
    template <typename Object>
    operator Object*() const {
      return static_cast<Object*>(handle_);
    }

  private:
    void* handle_ = nullptr;
  };

  virtual ~Gpu() = default;

  /// Binds the device to this thread. `leave`, given the result, puts back what the application had bound.
  /// Every other call comes between the two.
  virtual int enter() const = 0;
  virtual void leave(int entered) const = 0;

  /// Its DLDeviceType and number. Throws if other libraries cannot use its memory.
  virtual std::pair<int, int> dlpack_device() const = 0;
  virtual int attribute(int number) const = 0;
  virtual void capability(int& major, int& minor) const = 0;
  virtual void memory(std::size_t& free_bytes, std::size_t& total_bytes) const = 0;
  virtual void synchronize() const = 0;

  virtual void* allocate(std::size_t bytes) const = 0;
  virtual void deallocate(void* memory) const = 0;
  virtual void zero(void* to, std::size_t bytes, Opaque stream) const = 0;
  virtual void upload(void* to, void* from, std::size_t bytes, Opaque stream) const = 0;
  virtual void download(void* to, void* from, std::size_t bytes, Opaque stream) const = 0;
  virtual void copy(void* to, void* from, std::size_t bytes, Opaque stream) const = 0;
  virtual void copy_peer(void* to, const Gpu& source, void* from, std::size_t bytes, Opaque stream) const = 0;

  /// The code outlasts the module.
  virtual Opaque load(const std::string& code) const = 0;
  virtual Opaque load_file(const std::string& path) const = 0;
  virtual void unload(Opaque module) const = 0;
  virtual Opaque find_function(Opaque module, const std::string& name) const = 0;
  /// Comes before a launch that has more `shared_bytes` than any earlier one of that function.
  virtual void allow_shared_bytes(Opaque /*function*/, std::uint32_t /*bytes*/) const {}
  virtual void launch(Opaque function, const Grid& grid, std::span<void*> arguments, Opaque stream) const = 0;

  /// It neither waits for the application's default stream nor holds that up.
  virtual Opaque create_stream() const = 0;
  virtual void destroy_stream(Opaque stream) const = 0;
  virtual void wait_stream(Opaque stream) const = 0;
  /// The event may be another device's.
  virtual void stream_after(Opaque stream, Opaque event) const = 0;

  virtual Opaque create_event() const = 0;
  virtual void destroy_event(Opaque event) const = 0;
  virtual void record_event(Opaque event, Opaque stream) const = 0;
  virtual void wait_event(Opaque event) const = 0;
  virtual bool is_done(Opaque event) const = 0;
  virtual float milliseconds_between(Opaque first, Opaque last) const = 0;
};

struct GpuDescription {
  std::string name;
  std::string architecture;
  std::vector<std::string> other_architectures;  ///< Those whose code it runs too, best first.
  std::uint64_t memory_bytes;
  int processors;
  int copy_engines;
};

/// A table of a driver's calls that is opened on first use. If that fails, the next use tries again.
template <typename Calls>
class OnFirstUse {
public:
  template <typename... Arguments>
  const Calls& get(const Arguments&... arguments) {
    const std::scoped_lock lock(mutex_);
    if (!calls_) calls_ = std::make_unique<Calls>(arguments...);
    return *calls_;
  }

private:
  std::mutex mutex_;
  std::unique_ptr<Calls> calls_;
};

}  // namespace arrayjit::sdk
