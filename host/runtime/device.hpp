#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "arrayjit/array.hpp"
#include "backends/device.hpp"

namespace arrayjit::runtime {

/// A share in some memory.
struct Buffer {
  backends::Memory memory;
  std::uint64_t bytes = 0;

  aj_buffer at(std::uint64_t offset = 0) const { return {memory.get(), offset}; }
};

/// The elements of a dense array, with no copy: the host's side of a transfer, or a buffer for a device that uses host
/// memory. Nothing may write to it if the array is read-only.
Buffer host_buffer(const Array& array);

/// A dense array on a device.
struct DeviceArray {
  DType type;
  Shape shape;
  Buffer buffer;
};

/// An open device. Any thread may use it.
class Device {
public:
  explicit Device(backends::Device driver) : driver_(std::move(driver)) {}

  const backends::Device& driver() const { return driver_; }
  bool uses_host_memory() const { return driver_.info().host_memory; }

  /// Zeroed.
  Buffer allocate(std::uint64_t bytes) const;

private:
  backends::Device driver_;
};

}  // namespace arrayjit::runtime
