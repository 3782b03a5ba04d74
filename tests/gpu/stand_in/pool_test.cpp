// The pool of device memory. On a device with no memory left, any allocation by the driver would fail.

#include "vendors.hpp"

namespace arrayjit::stand_in {
namespace {

constexpr std::int64_t kib = 1024;

TEST_CASE("plain calls after the first allocate nothing, and see nothing that an earlier one left") {
  for_each_vendor([](const Vendor& vendor) {
    for (const std::string scheduler : {"sync_", "multicore_", "native_"}) {
      INFO("under ", scheduler);
      const Function count = jit("in at: i32[N]; out y: i32[4]\ny[at[i]] += 1", {.backend = scheduler + vendor.plugin});
      const auto counts_of = [&](const Ints& at) { return elements_of<int>(count({{"at", array_of(at)}}).at("y")); };
      CHECK(counts_of({0, 0, 3}) == Ints{2, 0, 0, 1});
      const ScopedVariable memory("STAND_IN_MEMORY", "0");
      CHECK(counts_of({1, 2, 1}) == Ints{0, 2, 1, 0});
      CHECK_REFUSED(counts_of({1, 2}), vendor.out_of_memory);
    }
  });
}

TEST_CASE("memory that is used again starts as zeros") {
  for_each_vendor([](const Vendor& vendor) {
    const Device device = Backend({.backend = vendor.plugin}).device();
    CHECK(x_of(holding(device, {1, 2, 3})) == Ints{1, 2, 3});
    const ScopedVariable memory("STAND_IN_MEMORY", "0");
    CHECK(x_of(Context(device.make_stream()).with("x", device.allocate(DType::i32, {3}))) == Ints{0, 0, 0});
  });
}

TEST_CASE("a full device gets back what the pools of all backends keep") {
  for_each_vendor([](const Vendor& vendor) {
    const ScopedVariable memory("STAND_IN_MEMORY", std::to_string(64 * kib));
    const Device first = Backend({.backend = vendor.plugin}).device();
    const Device second = Backend({.backend = vendor.plugin}).device();
    first.allocate(DType::u8, {8 * kib});
    second.allocate(DType::u8, {4 * kib});
    CHECK_NOTHROW(second.allocate(DType::u8, {64 * kib}));
    CHECK_REFUSED(second.allocate(DType::u8, {65 * kib}), vendor.out_of_memory);
  });
}

}  // namespace
}  // namespace arrayjit::stand_in
