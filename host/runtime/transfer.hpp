#pragma once

#include "arrayjit/array.hpp"
#include "runtime/stream.hpp"

namespace arrayjit::runtime {

/// Puts an array where the stream's later commands can use it. A device that uses host memory takes a dense array as it
/// is, with no copy; so `array` must not change until the stream is done with it, and a read-only one is only for
/// reading.
DeviceArray from_host(Stream& stream, const Array& array);

/// Overwrites `to` with an array of its type and shape, after the stream's earlier commands.
void from_host(Stream& stream, const Array& array, const DeviceArray& to);

/// Waits for the stream, and gives the elements: with no copy, if the device uses host memory.
Array to_host(Stream& stream, const DeviceArray& array);

}  // namespace arrayjit::runtime
