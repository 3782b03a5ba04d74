#include "sdk/driver/handles.hpp"

namespace arrayjit::sdk::driver {
namespace {

aj_error* count_devices(aj_instance* instance, std::uint32_t* count) {
  return guarded([&] { *count = device_count(behind(instance)); });
}

GpuDescription description_of(Instance& instance, std::uint32_t ordinal) {
  if (const std::uint32_t count = device_count(instance); ordinal >= count) {
    throw std::runtime_error("there is no device " + std::to_string(ordinal) + ": the driver has " +
                             std::to_string(count) + ", counted from 0");
  }
  return instance.vendor->describe(static_cast<int>(ordinal));
}

aj_error* describe_device(aj_instance* handle, std::uint32_t ordinal, aj_device_info* info) {
  return guarded([&] {
    Instance& instance = behind(handle);
    const GpuDescription gpu = description_of(instance, ordinal);
    fill(info, {.size = 0,
                .name = instance.keep(gpu.name),
                .architecture = instance.keep(gpu.architecture),
                .memory_bytes = gpu.memory_bytes,
                .flags = 0,
                .processors = static_cast<std::uint32_t>(gpu.processors),
                .copy_engines = static_cast<std::uint32_t>(gpu.copy_engines),
                .reserved = 0});
  });
}

aj_error* open_device(aj_instance* handle, std::uint32_t ordinal, aj_device** device) {
  return guarded([&] {
    Instance& instance = behind(handle);
    Device opened{instance, ordinal, description_of(instance, ordinal).architecture,
                  instance.vendor->open(static_cast<int>(ordinal))};
    opened.stream = Bound(opened)->create_stream();
    hand_over(std::make_unique<Device>(std::move(opened)), device);
  });
}

void close_device(aj_device* handle) {
  const Device& device = behind(handle);
  quietly(device.instance, [&] { Bound(device)->destroy_stream(device.stream); });
  delete &device;
}

}  // namespace

std::uint32_t device_count(Instance& instance) {
  const int count =
      explained([&] { return instance.vendor->count_devices(); }, [] { return std::string("no usable GPU"); });
  if (count == 0) throw Absent("no usable GPU: the driver has no device");
  return count;
}

void add_devices(aj_plugin& table) {
  table.count_devices = count_devices;
  table.describe_device = describe_device;
  table.open_device = open_device;
  table.close_device = close_device;
}

}  // namespace arrayjit::sdk::driver
