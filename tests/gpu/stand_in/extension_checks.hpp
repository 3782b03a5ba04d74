#pragma once

#include <algorithm>
#include <optional>

#include "vendors.hpp"

/// Checks of what the two plugins' extensions have in common.
namespace arrayjit::stand_in {

/// What an extension's function gives through its last parameter.
template <typename Value, typename Table, typename Function, typename... Arguments>
Value ask(const Extension<Table>& extension, Function Table::*function, Arguments... arguments) {
  Value value{};
  extension.call(function, arguments..., &value);
  return value;
}

/// The names of the driver calls that allocate, copy between peers and launch.
struct CallNames {
  std::string allocate, copy_peer, launch;
};

template <typename Table>
void check_hook(const Vendor& vendor, const CallNames& names, int out_of_memory) {
  using Calls = std::vector<std::pair<std::string, int>>;
  Calls calls;
  const auto count = [&](const std::string& name, int status) {
    return std::count(calls.begin(), calls.end(), std::pair(name, status));
  };
  const Backend backend({.backend = vendor.plugin});
  const Extension<Table> extension(backend, vendor.plugin);
  const Context first = holding(backend.device(0), {1});
  const Context second = holding(backend.device(1), {2});
  const auto hook = [](void* log, const char* call, int status) {
    static_cast<Calls*>(log)->emplace_back(call, status);
  };

  extension.call(&Table::set_hook, hook, &calls);
  scale(load_kernels(vendor, backend.device()), first, 5);
  second.copy_from(first, "x");
  CHECK(x_of(second) == Ints{5});
  CHECK_REFUSED(backend.device().allocate(DType::u8, {std::int64_t{1} << 40}), vendor.out_of_memory);
  extension.call(&Table::set_hook, nullptr, nullptr);
  CHECK(count(names.launch, 0) == 1);
  CHECK(count(names.copy_peer, 0) == 1);
  CHECK(count(names.allocate, out_of_memory) > 0);

  calls.clear();
  backend.device().allocate(DType::u8, {1});
  CHECK(calls.empty());
}

template <typename Table>
void check_device_queries(const Vendor& vendor, int warp_attribute, std::pair<int, int> capability) {
  const ScopedVariable memory("STAND_IN_MEMORY", "5000000000");
  const Backend backend({.backend = vendor.plugin});
  const Extension<Table> extension(backend.device(1), vendor.plugin);
  CHECK(ask<std::uint32_t>(extension, &Table::count_devices) == 2);
  CHECK(ask<int>(extension, &Table::attribute, warp_attribute) == vendor.warp);
  CHECK_REFUSED(ask<int>(extension, &Table::attribute, 99), "DeviceGetAttribute failed");
  std::pair<int, int> found;
  extension.call(&Table::capability, &found.first, &found.second);
  CHECK(found == capability);

  const auto free_bytes = [&] {
    std::uint64_t free = 0;
    CHECK(ask<std::uint64_t>(extension, &Table::memory, &free) == 5'000'000'000);
    return free;
  };
  const std::uint64_t before = free_bytes();
  const Buffer elsewhere = backend.device(0).allocate(DType::u8, {4096});
  CHECK(free_bytes() == before);
  const Buffer here = backend.device(1).allocate(DType::u8, {4096});
  CHECK(free_bytes() == before - 4096);
}

template <typename Table>
void check_pool_limit(const Vendor& vendor) {
  const ScopedVariable memory("STAND_IN_MEMORY", "4000");
  const Device device = Backend({.backend = vendor.plugin}).device();
  const auto kept = [&] {
    std::uint64_t free = 0;
    const auto total = ask<std::uint64_t>(Extension<Table>(device, vendor.plugin), &Table::memory, &free);
    return total - free;
  };
  device.allocate(DType::u8, {500});
  device.allocate(DType::u8, {300});
  device.allocate(DType::u8, {1001});
  CHECK(kept() == 800);
  {
    const Device other = Backend({.backend = vendor.plugin}).device();
    other.allocate(DType::u8, {400});
    CHECK(kept() == 700);
  }
  CHECK(kept() == 300);
}

/// `synchronize` is called with the extension of a device that has work pending.
template <typename Table, typename Synchronize>
void check_synchronize(const Vendor& vendor, const Synchronize& synchronize) {
  const Device device = Backend({.backend = "native_" + vendor.plugin}).device(1);
  const Context context = holding(device, {1});
  scale(load_kernels(vendor, device), context, 2);
  const Event end = context.stream().all_work();
  synchronize(Extension<Table>(device, vendor.plugin));
  CHECK(end.is_done());  // Unfinished work fails its first poll.
}

/// Does all kinds of work on the second device, and calls `check` after each.
inline void work_while_checking(const Vendor& vendor, const std::string& scheduler,
                                const std::function<void()>& check) {
  {
    const Backend backend({.backend = scheduler + vendor.plugin});
    const Context context = holding(backend.device(1), {1, 2, 3});
    check();
    scale(load_kernels(vendor, backend.device(1)), context, 2);
    check();
    backend.compile("inout x: i32[3]\nx[i] += 1").link(context).routines.at("main").run();
    CHECK(x_of(context) == Ints{3, 5, 7});
    check();
    CHECK_REFUSED(backend.device(1).allocate(DType::u8, {std::int64_t{1} << 40}), vendor.out_of_memory);
    check();
  }
  check();
}

}  // namespace arrayjit::stand_in
