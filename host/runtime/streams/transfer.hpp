#pragma once

#include "arrayjit/array.hpp"
#include "runtime/streams/stream.hpp"

/// Moving arrays, as commands of a stream. Where there are two arrays, they must have one type and shape, and
/// an error gives their `name` if they have one.
namespace arrayjit::runtime {

/// Puts an array where the stream's later commands can use it. A device that uses host memory takes a dense array as it
/// is, with no copy; so `array` must not change until the stream is done with it.
std::shared_ptr<const DeviceArray> place(Stream& stream, const Array& array, std::string_view name = {});

/// The same, for all of a device's streams, and waiting for any copy. Placing an array again gives the same storage if
/// that is the array's own memory, or is a read-only copy of what the array still holds.
std::shared_ptr<const DeviceArray> place_shared(const std::shared_ptr<OpenDevice>& device, const Array& array);

/// Gives `array`, and throws if it is on another device.
const DeviceArray& on_device(const OpenDevice& device, const DeviceArray& array);

void from_host(Stream& stream, const Array& from, const DeviceArray& to, std::string_view name = {});

/// Waits for the copy.
void to_host(Stream& stream, const DeviceArray& from, const Array& to);

/// The elements of an array that no command is writing: with no copy, if the device uses host memory.
Array view_on_host(Stream& stream, const DeviceArray& array, std::string_view name);

/// `from` may be on any device. `source` is a stream of that device, and does its part if the two cannot meet directly.
void transfer(Stream& stream, const DeviceArray& to, Stream& source, const DeviceArray& from,
              std::string_view name = {});

/// Puts the present value of `from` in the stream's merge buffer, as `name`.
void merge(Stream& stream, const std::string& name, Stream& source, const DeviceArray& from, Merge how);

/// From now on the host has a mirror of the array.
void host(Stream& stream, const DeviceArray& array);

/// That mirror, once it is up to date; nothing if the array is not hosted.
std::optional<Array> mirror_of(const DeviceArray& array);

}  // namespace arrayjit::runtime
