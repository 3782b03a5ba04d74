#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arrayjit/handle.hpp"
#include "arrayjit/jit.hpp"
#include "arrayjit/memory_mode.hpp"

/// What lies under `jit`, for programs that keep state on devices and overlap their work.
///
/// Every class here is a handle: copies share the thing, which lasts until they and the commands that use it are gone.
/// Any thread may use any of them. Streams order themselves by the buffers that their commands touch, so results are
/// always those of running all commands one at a time, in the order they were submitted.
namespace arrayjit {
namespace runtime {
class BackendSlot;
class LinkedRoutine;
class Module;
class OpenDevice;
class Stream;
struct Batch;
struct Context;
struct DeviceArray;
struct Event;
}  // namespace runtime

class Device;

/// A dense array in a device's memory.
class ARRAYJIT_API Buffer : public runtime::Handle<const runtime::DeviceArray> {
public:
  DType dtype() const;
  const Shape& shape() const;
  bool is_writable() const;
  Device device() const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

/// A point in a stream. It is done when all that came before it is finished, or has failed.
class ARRAYJIT_API Event : public runtime::Handle<const runtime::Event> {
public:
  /// Waits, and throws the failure of anything that came before.
  void sync() const;
  bool is_done() const;
  /// Waits for both events, and gives the time from `start` being reached to this one. In a native queue with no clock,
  /// an event counts as reached when the host first sees that it is.
  std::chrono::duration<double> elapsed_since(const Event& start) const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

/// Runs commands on a device in the order given. Submitting waits while 1,024 commands are ahead.
///
/// The first failure sticks: commands after it do not run, and every call that submits or waits throws it until it is
/// cleared. It spreads to streams that read what a failed command should have written, or that wait for its event.
/// In a native queue, commands that were queued before the failure came to light still run.
/// Dropping the last handle waits for the stream's work, except in a host task, and logs a warning if it has failed
/// unnoticed.
class ARRAYJIT_API Stream : public runtime::Handle<runtime::Stream> {
public:
  const std::string& name() const;
  Device device() const;

  /// Waits for all that was submitted.
  void await() const;
  bool is_idle() const;
  /// An event that is done when all that has been submitted is.
  Event all_work() const;
  /// What is submitted from now on waits for an event, which may be of any backend.
  void will_wait_for(const Event& event) const;
  /// Calls `task` when all before it is finished, and before anything after it starts. The task must not submit to a
  /// stream or wait for one, as calling a `Function` or `einsum` does. What it throws is a failure of the stream.
  void host_task(std::function<void()> task) const;

  /// Waits, and forgets any failure. What the failed commands should have written is unspecified.
  void clear_error() const;

  /// Under the `pipes` scheduler: a non-blocking descriptor for `poll`, which becomes readable when an event is done or
  /// the stream falls idle. Read and discard its bytes, then ask what is done. The stream owns it.
  std::optional<int> completion_descriptor() const;

  /// Text for people, whose form may change.
  std::string debug_info() const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

class ARRAYJIT_API Device : public runtime::Handle<runtime::OpenDevice> {
public:
  const std::string& name() const;
  int ordinal() const;
  bool uses_host_memory() const;
  /// The bytes that buffers and workspaces hold, apart from the caller's own arrays.
  std::uint64_t memory_in_use() const;

  /// Zeroed.
  Buffer allocate(DType type, Shape shape) const;
  /// Shares the memory of `old` if that is large enough, and the contents are then unspecified.
  Buffer allocate(DType type, Shape shape, const Buffer& old) const;
  /// A buffer with the elements of `array`. Where the device uses host memory, a dense array is the buffer, with no
  /// copy, however often it is placed: touch it only while no command does. A read-only array gives a read-only
  /// buffer, which is shared by all that place it, so it must not change while that lasts.
  Buffer place(const Array& array) const;

  // These wait for the commands that they conflict with, and then for the copy.
  void copy(const Buffer& to, const Array& from) const;
  void copy(const Array& to, const Buffer& from) const;
  /// `from` may be on any device of any backend.
  void copy(const Buffer& to, const Buffer& from) const;

  /// The name is for messages and traces.
  Stream make_stream(std::string name = {}) const;
  /// Waits for all of the device's streams, then throws the first failure among them.
  void await() const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

/// How an array gets to a stream's merge buffer.
enum class Merge : std::uint8_t {
  copy,      ///< It stays there until the next merge.
  streaming  ///< It is read where it lies, if the device can reach that, by the one next routine that uses `merged`.
};

/// A stream, and an immutable map from names to buffers on its device. A child has the buffers of its ancestors.
class ARRAYJIT_API Context : public runtime::Handle<const runtime::Context> {
public:
  explicit Context(const Stream& stream);

  /// A child that has one more buffer, or another under a name that is taken. Streams may share a buffer.
  Context with(std::string name, const Buffer& buffer) const;
  /// The same, with `device.place(array)`.
  Context with(std::string name, const Array& array) const;

  Stream stream() const;
  std::optional<Context> parent() const;
  /// In alphabetical order.
  std::vector<std::string> names() const;
  Buffer at(std::string_view name) const;

  // Transfers are commands of this context's stream.
  /// `value` is converted as `jit` would. An array must not change until the command is done.
  void from_host(std::string_view name, const Argument& value) const;
  /// Waits for the transfer, and gives a new array.
  Array to_host(std::string_view name) const;
  /// Overwrites an array with the one of the same name in `source`, which may be on any device of any backend.
  void copy_from(const Context& source, std::string_view name) const;
  /// Puts the present value of an array of `source` into this stream's merge buffer, for `merged(name[...])` to read.
  void merge_from(const Context& source, std::string_view name, Merge how = Merge::copy) const;

  /// The host's mirror of a hosted array, after waiting for the commands that write it. Read-only, and with no copy, so
  /// later commands change it.
  Array mirror(std::string_view name) const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

/// Compiled code, tied to a context's stream and buffers.
class ARRAYJIT_API Routine : public runtime::Handle<const runtime::LinkedRoutine> {
public:
  const std::string& name() const;
  /// A child of the context that it was linked to, with the arrays that it added.
  Context context() const;
  /// The arrays whose earlier contents matter to it.
  std::vector<std::string> inputs() const;
  std::vector<std::string> outputs() const;
  /// The run-time indices that it uses, in order of declaration.
  std::vector<std::string> indices() const;

  /// Submits one run, with a value for each of `indices()`.
  void run(std::span<const std::int64_t> indices = {}) const;
  void run(std::initializer_list<std::int64_t> indices) const { run(std::span(indices.begin(), indices.size())); }

private:
  friend runtime::Handles;
  using Handle::Handle;
};

/// What to make of a program. Its routines are one batch, and become one module.
struct BatchOptions {
  /// Sizes, and arrays for the inputs whose declarations leave their type or shape open. No data is read.
  Arguments arguments = {};
  /// Which routines to keep, by name. By default, all.
  std::function<bool(std::string_view routine)> filter = {};
  /// By name, in place of what is inferred. An `in`, `out` or `inout` can only be on the device or hosted.
  std::map<std::string, MemoryMode> memory_modes = {};
  /// What errors call the program, if not what the backend's options do.
  std::string source_name = {};
};

/// A batch that is planned and scheduled for a backend, but not compiled.
class ARRAYJIT_API Lowered : public runtime::Handle<const runtime::Batch> {
public:
  std::vector<std::string> routines() const;
  MemoryMode memory_mode(std::string_view array) const;
  /// Text for people, whose form may change.
  std::string explain(Stage stage = Stage::plan) const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

struct Linked {
  Context context;                          ///< That of the last routine, which has the arrays of them all.
  std::map<std::string, Routine> routines;  ///< A program without routines has one, called "main".
};

/// A compiled batch. It can be linked any number of times, on any stream of its backend.
class ARRAYJIT_API Module : public runtime::Handle<runtime::Module> {
public:
  std::vector<std::string> routines() const;

  /// Links the routines as a chain, in the order of the program: each to the context of the one before. `prior` must
  /// have the `in` and `inout` arrays that they use, apart from scalars with defaults. Results that it lacks are
  /// allocated.
  Linked link(const Context& prior) const;

private:
  friend runtime::Handles;
  using Handle::Handle;
};

/// A plugin under a scheduler.
class ARRAYJIT_API Backend : public runtime::Handle<runtime::BackendSlot> {
public:
  /// Starts the backend that the options name, or else the config's default.
  explicit Backend(const Options& options = {});

  /// With its scheduler: "multicore_cc".
  std::string name() const;
  int device_count() const;
  /// The device that the backend's name gives, or the first.
  Device device() const;
  Device device(int ordinal) const;
  /// How many streams each device should have, by the config's `streams`.
  int suggested_streams() const;

  Lowered lower(std::string_view source, const BatchOptions& options = {}) const;
  Lowered lower(const build::Program& program, const BatchOptions& options = {}) const;
  Module compile(const Lowered& lowered) const;
  Module compile(std::string_view source, const BatchOptions& options = {}) const {
    return compile(lower(source, options));
  }

  bool is_initialized() const;
  /// Waits for all streams, and closes them to further commands. The plugin stops when the last of its handles is gone.
  void shut_down() const;
  /// After `shut_down`: reads the config again, and starts a new instance of the plugin, with new devices.
  void start() const;

  /// Text for people, whose form may change.
  std::string debug_info() const;
};

ARRAYJIT_API std::ostream& operator<<(std::ostream& out, const Buffer& buffer);
ARRAYJIT_API std::ostream& operator<<(std::ostream& out, const Event& event);
ARRAYJIT_API std::ostream& operator<<(std::ostream& out, const Stream& stream);
ARRAYJIT_API std::ostream& operator<<(std::ostream& out, const Device& device);
ARRAYJIT_API std::ostream& operator<<(std::ostream& out, const Context& context);

}  // namespace arrayjit
