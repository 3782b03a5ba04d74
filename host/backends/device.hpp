#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "backends/handle.hpp"

/// What a plugin makes, as values that are cheap to copy and may be dropped in any order. Failures are `Error`s.
/// Where a call takes a `queue`, null means that the work is finished when the call returns.
namespace arrayjit::backends {

/// What a launch must repeat of its kernel.
struct KernelNeeds {
  std::uint64_t scratch_bytes = 0;
  std::uint32_t workgroup = 0;
};

/// A compiled module, not yet on any device.
struct Code {
  Handle<aj_code> handle;
  std::vector<KernelNeeds> kernels;
};

/// A point in a native queue.
class Event {
public:
  explicit Event(Handle<aj_event> handle) : handle_(std::move(handle)) {}

  void wait() const;
  bool is_done() const;
  /// Nothing if the plugin has no clock. Both events are done.
  std::optional<double> seconds_until(const Event& last) const;

private:
  friend class Queue;
  Handle<aj_event> handle_;
};

/// A plugin's own queue of work. One thread at a time adds to it.
class Queue {
public:
  explicit Queue(Handle<aj_queue> handle) : handle_(std::move(handle)) {}

  /// Done when all that the queue now holds is.
  Event record() const;
  /// What is added from now on waits for `event`, which is of the same plugin.
  void after(const Event& event) const;
  aj_queue* get() const { return handle_.get(); }

private:
  Handle<aj_queue> handle_;
};

/// A module on a device.
class Image {
public:
  Image(Handle<aj_image> handle, std::vector<KernelNeeds> kernels)
      : handle_(std::move(handle)), kernels_(std::make_shared<const std::vector<KernelNeeds>>(std::move(kernels))) {}

  /// Does nothing for zero groups. With no queue, throws if the thread is interrupted.
  void launch(const Queue* queue, std::uint32_t kernel, std::span<const aj_buffer> buffers,
              std::span<const std::int64_t> scalars, std::int64_t groups) const;
  /// Launches it `rounds` times in turn. If that is more than once, the round's number follows the scalars.
  void launch(const Queue* queue, std::uint32_t kernel, std::span<const aj_buffer> buffers,
              std::span<const std::int64_t> scalars, std::int64_t groups, std::int64_t rounds) const;

private:
  Handle<aj_image> handle_;
  std::shared_ptr<const std::vector<KernelNeeds>> kernels_;  ///< Shared, since each launch of a routine has a copy.
};

/// What an `aj_custom_launch` says, with nothing borrowed but the device's memory.
struct CustomLaunch {
  std::string kernel;
  std::array<std::uint32_t, 3> groups;
  std::array<std::uint32_t, 3> workgroup;
  std::uint32_t workgroup_bytes = 0;
  std::vector<std::variant<aj_buffer, std::vector<std::byte>>> arguments = {};
};

/// Hand-written kernels on a device.
class CustomImage {
public:
  explicit CustomImage(Handle<aj_image> handle) : handle_(std::move(handle)) {}

  /// Does nothing for zero groups.
  void launch(const Queue* queue, const CustomLaunch& launch) const;

private:
  Handle<aj_image> handle_;
};

struct DeviceInfo {
  std::string name;
  std::string architecture;
  std::uint64_t memory_bytes = 0;
  bool host_memory = false;  ///< Whether any host address serves as an `aj_buffer::memory`.
  int processors = 0;
  int copy_engines = 0;
  std::vector<std::string> other_architectures = {};  ///< Those whose code it runs too, best first.
};

/// `get()` is an `aj_buffer::memory`.
using Memory = std::shared_ptr<void>;

class PluginDevice {
public:
  PluginDevice(Handle<aj_device> handle, DeviceInfo info) : handle_(std::move(handle)), info_(std::move(info)) {}

  const DeviceInfo& info() const { return info_; }
  const Handle<aj_device>& handle() const { return handle_; }
  Image load(const Code& code) const;
  CustomImage load_custom(aj_custom_form form, const std::string& content) const;
  /// Nothing if the plugin has no native queues.
  std::optional<Queue> make_queue() const;
  /// Runs a product that the plugin has accepted, on a, b and c. With no queue, throws if the thread is interrupted.
  void multiply(const Queue* queue, const aj_product& product, std::span<const aj_buffer> buffers) const;

  // These three work on every device: where the plugin leaves one to the host, the host does it.
  /// Uninitialized. Host memory is aligned to 64.
  Memory allocate(std::uint64_t bytes) const;
  void copy(const Queue* queue, aj_copy_kind kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) const;
  void zero(const Queue* queue, aj_buffer to, std::uint64_t bytes) const;

  /// Whether `copy_peer` serves, from other devices of the same instance.
  bool copies_from_peers() const { return !info_.host_memory && handle_.table->copy_peer != nullptr; }
  void copy_peer(const Queue* queue, aj_buffer to, const PluginDevice& source, aj_buffer from,
                 std::uint64_t bytes) const;

private:
  Handle<aj_device> handle_;
  DeviceInfo info_;
};

}  // namespace arrayjit::backends
