#include "sdk/driver/plugin.hpp"

#include <string_view>

#include "sdk/driver/handles.hpp"
#include "sdk/table.hpp"

namespace arrayjit::sdk {
namespace {

using driver::behind;
using driver::Bound;

StartGpuVendor start_vendor = nullptr;
const char* extension_name = nullptr;
const void* extension_table = nullptr;

aj_error* start(const aj_host* host, const aj_option* options, std::size_t option_count, aj_instance** instance) {
  return guarded([&] {
    auto started = std::make_unique<driver::Instance>(host, start_vendor({options, option_count}));
    started->identity = started->vendor->compiler().identity();
    driver::hand_over(std::move(started), instance);
  });
}

void stop(aj_instance* instance) { delete &behind(instance); }

const void* find_extension(aj_instance* /*instance*/, const char* name) {
  return std::string_view(name) == extension_name ? extension_table : nullptr;
}

}  // namespace

aj_plugin driver_plugin(StartGpuVendor start_this_vendor, const char* name, const void* extension) {
  start_vendor = start_this_vendor;
  extension_name = name;
  extension_table = extension;
  aj_plugin table = empty_table();
  table.start = start;
  table.stop = stop;
  table.extension = find_extension;
  driver::add_compiling(table);
  driver::add_devices(table);
  driver::add_memory(table);
  driver::add_modules(table);
  driver::add_queues(table);
  return table;
}

GpuVendor& vendor_of(aj_instance* instance) { return *behind(instance).vendor; }

const GpuDevice& gpu_of(aj_device* device) { return *behind(device).gpu; }

aj_error* extension::set_hook(aj_instance* instance, aj_driver_hook hook, void* closure) {
  return guarded([&] { vendor_of(instance).hook.set(hook, closure); });
}

aj_error* extension::count_devices(aj_instance* instance, std::uint32_t* count) {
  return guarded([&] { *count = driver::device_count(behind(instance)); });
}

aj_error* extension::attribute(aj_device* device, int number, int* value) {
  return guarded([&] { *value = Bound(behind(device))->attribute(number); });
}

aj_error* extension::capability(aj_device* device, int* major, int* minor) {
  return guarded([&] {
    const std::array<int, 2> version = Bound(behind(device))->capability();
    *major = version[0];
    *minor = version[1];
  });
}

aj_error* extension::memory(aj_device* device, std::uint64_t* free_bytes, std::uint64_t* total_bytes) {
  return guarded([&] {
    const MemoryUse use = Bound(behind(device))->memory();
    *free_bytes = use.free;
    *total_bytes = use.total;
  });
}

aj_error* extension::synchronize(aj_device* device) {
  return guarded([&] { Bound(behind(device))->synchronize(); });
}

}  // namespace arrayjit::sdk
