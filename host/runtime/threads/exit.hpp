#pragma once

#include <cstdint>
#include <memory>

/// How the library meets `exit`, which must not tear down a plugin or its driver under work that is still going on.
/// Before it can, one drain waits for each `ExitDelay` and each native queue, and then gives up the drivers.
namespace arrayjit::runtime {

class Stream;

/// Whether the drain has begun.
bool is_exiting();

/// While one lives, the drain waits. Once that has begun, making one throws.
class ExitDelay {
public:
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ~ExitDelay();
};

/// When a plugin may load a library that has an exit handler of its own.
enum class After : std::uint8_t { starting, opening_a_device, compiling, multiplying };

/// Call at each of those, with the plugin's table. Handlers run last first, so the drain precedes that library's.
void schedule_drain(const void* plugin, After moment);

/// The drain then covers this stream's native queue, where a driver works by itself.
void drain_at_exit(std::weak_ptr<Stream> stream);

}  // namespace arrayjit::runtime
