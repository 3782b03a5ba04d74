#pragma once

#include <cstdint>

#include "arrayjit/plugin.h"

/// What every plugin says of itself in the same way.
namespace arrayjit::sdk {

/// A table of this version of the ABI, with no slot filled.
constexpr aj_plugin empty_table() {
  aj_plugin table{};
  table.size = sizeof table;
  table.major = AJ_ABI_MAJOR;
  table.minor = AJ_ABI_MINOR;
  return table;
}

/// A table with the required slots. No two have one type, so they cannot be mixed up. `release` is a lambda that takes
/// any of the handles.
constexpr aj_plugin required_table(decltype(aj_plugin::start) start,
                                   decltype(aj_plugin::describe_target) describe_target,
                                   decltype(aj_plugin::compile) compile,
                                   decltype(aj_plugin::count_devices) count_devices,
                                   decltype(aj_plugin::describe_device) describe_device,
                                   decltype(aj_plugin::open_device) open_device, decltype(aj_plugin::load) load,
                                   decltype(aj_plugin::launch) launch, auto release) {
  aj_plugin table = empty_table();
  table.start = start;
  table.stop = release;
  table.describe_target = describe_target;
  table.compile = compile;
  table.release_code = release;
  table.count_devices = count_devices;
  table.describe_device = describe_device;
  table.open_device = open_device;
  table.close_device = release;
  table.load = load;
  table.unload = release;
  table.launch = launch;
  return table;
}

/// For `aj_target.types`: every type from BOOL to `last`.
constexpr std::uint32_t types_up_to(aj_type last) { return (2U << last) - (1U << AJ_BOOL); }

}  // namespace arrayjit::sdk
