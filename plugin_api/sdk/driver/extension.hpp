#pragma once

#include "sdk/driver/device.hpp"

namespace arrayjit::sdk {

/// A vendor's extension table, with the slots that every vendor's has.
template <typename Table>
constexpr Table extension_table() {
  Table table{};
  table.size = sizeof table;
  table.set_hook = slot([](aj_instance* self, aj_driver_hook hook, void* closure) {
    static_cast<DriverPlugin*>(self)->hook.set(hook, closure);
  });
  table.count_devices = slot([](aj_instance* self, std::uint32_t* count) { *count = self->count_devices(); });
  table.attribute =
      slot([](aj_device* self, int number, int* value) { *value = DriverDevice::of(self).bind()->attribute(number); });
  table.capability =
      slot([](aj_device* self, int* major, int* minor) { DriverDevice::of(self).bind()->capability(*major, *minor); });
  table.memory = slot([](aj_device* self, std::uint64_t* free, std::uint64_t* total) {
    DriverDevice::of(self).bind()->memory(*free, *total);
  });
  table.synchronize = slot([](aj_device* self) { DriverDevice::of(self).bind()->synchronize(); });
  return table;
}

}  // namespace arrayjit::sdk
