#pragma once

#include <cstdint>
#include <memory>

#include "arrayjit/error.hpp"
#include "backends/device.hpp"

namespace arrayjit::runtime {

/// A device's own memory, which is kept for reuse when it is dropped: drivers are slow to allocate, and wait for the
/// whole device to free. All the pools on one device together keep at most a quarter of it, and free the oldest first.
/// Any thread may use it.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
public:
  MemoryPool(backends::PluginDevice driver, int ordinal) : driver_(std::move(driver)), ordinal_(ordinal) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  /// Uninitialized. It may outlive the pool, and is dropped only once no queue is using it.
  backends::Memory allocate(std::uint64_t bytes);

private:
  backends::PluginDevice driver_;
  int ordinal_;
};

/// Frees what every pool in the process is keeping. False if that was nothing.
bool empty_pools();

/// Does work that needs room on a device, and if it fails, tries again with the pools emptied.
template <typename Work>
auto making_room(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    if (!empty_pools()) throw;
    return work();
  }
}

}  // namespace arrayjit::runtime
