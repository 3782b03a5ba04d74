#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "arrayjit/plugin.h"

namespace arrayjit {

/// How a test steers and watches one build of deferring_plugin.cpp, which exports it as `deferring_controls`.
struct Controls {
  /// While this is set, queues start no launch or copy. Notify after clearing it.
  std::atomic<bool> is_held = false;
  /// The next launch into a queue is accepted, and fails there. Only the first event after it says so.
  std::atomic<bool> faults = false;
  /// The next launch is refused.
  std::atomic<bool> refuses = false;
  /// While this is set, targets have no f64 and no subnormals.
  std::atomic<bool> is_lacking = false;
  /// No allocation succeeds while there are this many blocks.
  std::atomic<int> most_blocks = std::numeric_limits<int>::max();
  /// While this is set, there are no devices.
  std::atomic<bool> has_no_driver = false;

  // How many there are now.
  std::atomic<int> instances = 0;
  std::atomic<int> queues = 0;
  std::atomic<int> events = 0;
  std::atomic<int> blocks = 0;
  std::atomic<int> custom_images = 0;
  std::atomic<int> waiting_launches = 0;

  // How many there have been.
  std::atomic<int> compiles = 0;
  std::atomic<int> copies = 0;
  std::atomic<int> queued_copies_to_host = 0;  ///< In each of which a real driver may wait for the queue.
  std::atomic<int> peer_copies = 0;
  std::atomic<int> waits_on_device = 0;

  std::atomic<int> most_waiting_launches = 0;
};

/// The extension "deferring".
struct DeferringTable {
  std::size_t size;
  aj_error* (*count_devices)(aj_instance* instance, std::uint32_t* count);
  aj_error* (*ordinal)(aj_device* device, std::uint32_t* ordinal);
  aj_error* (*from_a_later_version)(aj_instance* instance);  ///< Lies past `size`.
};

/// A module of hand-written kernels is these words, as source, as bytes or in a file. On arrays of i64, it has:
///   add_scaled(y, x, gain)  y[i] += gain * x[i], with a thread for each i
///   shape(y)                writes the seven numbers of the launch's shape
inline constexpr const char* deferring_module = "add_scaled shape";

/// By a queue's clock, which nothing but launches moves.
inline constexpr double seconds_per_launch = 3600;
/// One that it compiles for, but that no device has.
inline constexpr const char* deferring_architecture = "future";
inline constexpr int deferring_copy_engines = 2;
inline constexpr int deferring_processors = 7;

}  // namespace arrayjit
