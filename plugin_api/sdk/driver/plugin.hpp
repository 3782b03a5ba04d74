#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "sdk/driver/vendor.hpp"

namespace arrayjit::sdk {

using StartGpuVendor = std::unique_ptr<GpuVendor> (*)(std::span<const aj_option> options);

/// The table of a plugin over a vendor's driver, with one extension of that name. A plugin calls this once.
aj_plugin driver_plugin(StartGpuVendor start, const char* extension_name, const void* extension);

/// For a vendor's extension: what lies behind the host's handles.
GpuVendor& vendor_of(aj_instance* instance);
const GpuDevice& gpu_of(aj_device* device);

/// The functions that every vendor's extension has.
namespace extension {

aj_error* set_hook(aj_instance* instance, aj_driver_hook hook, void* closure);
aj_error* count_devices(aj_instance* instance, std::uint32_t* count);
aj_error* attribute(aj_device* device, int number, int* value);
aj_error* capability(aj_device* device, int* major, int* minor);
aj_error* memory(aj_device* device, std::uint64_t* free_bytes, std::uint64_t* total_bytes);
aj_error* synchronize(aj_device* device);

}  // namespace extension
}  // namespace arrayjit::sdk
