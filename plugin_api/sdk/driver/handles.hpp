#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "sdk/boundary.hpp"
#include "sdk/driver/vendor.hpp"

/// What lies behind the ABI's handles in a driver plugin. The ABI's own names stay incomplete, because the CPU plugins'
/// part of the SDK defines them, and may be linked in too.
namespace arrayjit::sdk::driver {

using Opaque = GpuDevice::Opaque;

struct Instance {
  Instance(const aj_host* host, std::unique_ptr<GpuVendor> vendor) : host(host), vendor(std::move(vendor)) {}

  const aj_host* host;
  std::unique_ptr<GpuVendor> vendor;
  std::string identity;
  std::mutex mutex;
  std::set<std::string> texts;

  void log(aj_log_level level, const std::string& message) const { host->log(host->context, level, message.c_str()); }

  /// A copy that lasts as long as the instance.
  const char* keep(const std::string& text) {
    const std::scoped_lock lock(mutex);
    return texts.insert(text).first->c_str();
  }
};

struct Device {
  const Instance& instance;
  std::uint32_t ordinal;
  std::string architecture;
  std::unique_ptr<GpuDevice> gpu;
  /// For work that comes with no queue. The driver's plain calls would not do: they wait for the application's default
  /// stream, and most fills and copies return before they have finished.
  Opaque stream{};
};

struct Function {
  Opaque handle;
  std::uint32_t shared_bytes = 0;  ///< The most that it has been allowed.
};

struct Image {
  explicit Image(const Device& device, std::string code = {}) : device(device), code(std::move(code)) {}

  const Device& device;
  std::string code;
  std::optional<Opaque> module;
  std::mutex mutex;
  std::map<std::string, Function> functions;
};

/// A stream or an event.
struct OnDevice {
  OnDevice(const Device& device, Opaque handle) : device(device), handle(handle) {}

  const Device& device;
  Opaque handle;
};

inline Instance& behind(aj_instance* handle) { return *reinterpret_cast<Instance*>(handle); }
inline Device& behind(aj_device* handle) { return *reinterpret_cast<Device*>(handle); }
inline Image& behind(aj_image* handle) { return *reinterpret_cast<Image*>(handle); }
inline OnDevice& behind(aj_queue* handle) { return *reinterpret_cast<OnDevice*>(handle); }
inline OnDevice& behind(aj_event* handle) { return *reinterpret_cast<OnDevice*>(handle); }
inline const std::string& behind(const aj_code* handle) { return *reinterpret_cast<const std::string*>(handle); }

template <typename Handle, typename Object>
void hand_over(std::unique_ptr<Object> object, Handle** handle) {
  *handle = reinterpret_cast<Handle*>(object.release());
}

inline void* address_of(aj_buffer buffer) { return static_cast<char*>(buffer.memory) + buffer.offset; }

/// For what cannot report a failure. After a kernel has faulted, every release fails, and that has been reported.
template <typename Body>
void quietly(const Instance& instance, const Body& body) noexcept {
  if (aj_error* error = guarded(body)) {
    instance.host->log(instance.host->context, AJ_LOG_INFO, error->message);
    error->release(error);
  }
}

/// Puts what was being done before the cause of a failure.
template <typename Body, typename Describe>
auto explained(const Body& body, const Describe& describe) {
  try {
    return body();
  } catch (const Absent& absence) {
    throw Absent(describe() + ": " + absence.what());
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(describe() + ": " + failure.what());
  }
}

/// Binds a device to this thread while it lives.
class Bound {
public:
  explicit Bound(const Device& device) : device_(device), entered_(device.gpu->enter()) {}
  Bound(const Bound&) = delete;
  Bound& operator=(const Bound&) = delete;
  ~Bound() {
    quietly(device_.instance, [&] { device_.gpu->leave(entered_); });
  }

  const GpuDevice* operator->() const { return device_.gpu.get(); }

private:
  const Device& device_;
  int entered_;
};

/// Adds work to a queue. With none, waits for it.
template <typename Work>
void submit(const Device& device, aj_queue* queue, const Work& work) {
  const Bound gpu(device);
  work(gpu, queue == nullptr ? device.stream : behind(queue).handle);
  if (queue == nullptr) gpu->wait_stream(device.stream);
}

/// Compiles, and logs what the compiler said.
std::string code_of(const Instance& instance, const std::string& architecture, const std::string& source,
                    Author author);

/// Throws if there is no driver or no device.
std::uint32_t device_count(Instance& instance);

// Each fills in its part of the table.
void add_compiling(aj_plugin& table);
void add_devices(aj_plugin& table);
void add_memory(aj_plugin& table);
void add_modules(aj_plugin& table);
void add_queues(aj_plugin& table);

}  // namespace arrayjit::sdk::driver
