// The hip plugin's extension, and that its stand-in runtime catches misuse.

#include "arrayjit/hip.h"

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include <thread>

#include "extension_checks.hpp"

namespace arrayjit::stand_in {
namespace {

const Vendor hip = vendors.emplace_back(Vendor{
    .plugin = "hip",
    .architecture = "gfx90a",
    .other_architecture = "gfx908",
    .unknown_architecture = "gfx999",
    .warp = 64,
    .no_device = "hipGetDeviceCount failed with hipErrorNoDevice (100)",
    .old_driver = "failed with hipErrorInsufficientDriver (35)",
    .out_of_memory = "hipMalloc failed with hipErrorOutOfMemory (2)",
    .launch_failed = "failed with hipErrorLaunchFailure (719)",
    .illegal_address = "failed with hipErrorIllegalAddress (700)",
    .bad_launch = "hipModuleLaunchKernel failed with hipErrorInvalidValue (1)",
    .no_kernel = "hipModuleGetFunction failed with hipErrorNotFound (500)",
    .bad_image = "hipModuleLoad failed with hipErrorInvalidImage (200)",
    .wrong_architecture = "hipModuleLoad failed with hipErrorNoBinaryForGpu (209)",
});

TEST_CASE("hip's extension describes a device, synchronizes it, and shows every runtime call to its hook") {
  const Extension<aj_hip> extension(Backend({.backend = "hip"}), AJ_HIP_EXTENSION);
  CHECK(ask<int>(extension, &aj_hip::runtime_version) == HIP_VERSION);
  CHECK(ask<int>(extension, &aj_hip::driver_version) == HIP_VERSION);
  check_device_queries<aj_hip>(hip, hipDeviceAttributeWarpSize, {9, 0});
  check_hook<aj_hip>(hip, {"hipMalloc", "hipMemcpyPeerAsync", "hipModuleLaunchKernel"}, hipErrorOutOfMemory);
  check_synchronize<aj_hip>(hip, [](const Extension<aj_hip>& busy) { busy.call(&aj_hip::synchronize); });

  const ScopedVariable devices("STAND_IN_DEVICES", "0");
  CHECK_REFUSED(ask<std::uint32_t>(extension, &aj_hip::count_devices), hip.no_device);
}

TEST_CASE("the pools on a hip device keep a quarter of it at most, and nothing of a backend that is gone") {
  check_pool_limit<aj_hip>(hip);
}

TEST_CASE("the application's current device and last error are left as they were, on any thread") {
  const ScopedVariable devices("STAND_IN_DEVICES", "3");
  const ScopedVariable lasting("STAND_IN_LAST_ERROR", "failed_call");  // Else a later success would hide an error.
  const auto work_with = [](int chosen, const char* scheduler) {
    REQUIRE(hipSetDevice(chosen) == hipSuccess);
    (void)hipGetLastError();
    work_while_checking(hip, scheduler, [&] {
      int current = -1;
      CHECK(hipGetDevice(&current) == hipSuccess);
      CHECK(current == chosen);
      CHECK(hipGetLastError() == hipSuccess);
    });
  };
  for (const char* scheduler : {"sync_", "multicore_", "pipes_", "native_"}) {
    std::thread(work_with, 2, scheduler).join();
    work_with(0, scheduler);
  }
}

TEST_CASE("polling leaves no error for the application, and keeps one that the runtime keeps") {
  const Backend backend({.backend = "native_hip"});
  const Context context = holding(backend.device(), {1, 2, 3});
  const CustomModule module = load_kernels(hip, backend.device());
  const auto last_error_after_polling = [&] {
    scale(module, context, 2);
    const Event event = context.stream().all_work();
    REQUIRE(hipSetDevice(-1) == hipErrorInvalidDevice);
    REQUIRE_FALSE(event.is_done());
    const hipError_t error = hipGetLastError();
    context.stream().await();
    return error;
  };
  CHECK(last_error_after_polling() == hipSuccess);
  const ScopedVariable lasting("STAND_IN_LAST_ERROR", "failed_call");
  CHECK(last_error_after_polling() == hipErrorInvalidDevice);
}

TEST_CASE("the hip stand-in gives wrong data after a missing wait, and refuses another device's stream") {
  void* memory = nullptr;
  hipStream_t writer = nullptr;
  REQUIRE(hipMalloc(&memory, sizeof(int)) == hipSuccess);
  REQUIRE(hipStreamCreateWithFlags(&writer, hipStreamNonBlocking) == hipSuccess);
  const auto read = [&] {
    int value = 0;
    CHECK(hipMemcpyDtoHAsync(&value, memory, sizeof value, nullptr) == hipSuccess);
    return value;
  };
  CHECK(hipMemsetD8Async(memory, 1, sizeof(int), writer) == hipSuccess);
  CHECK(read() == -1);
  CHECK(hipStreamSynchronize(writer) == hipSuccess);
  CHECK(read() == 0x01010101);

  CHECK(hipSetDevice(1) == hipSuccess);
  CHECK(hipMemsetD8Async(memory, 1, sizeof(int), nullptr) == hipErrorInvalidValue);
  CHECK(hipSetDevice(0) == hipSuccess);
  CHECK(hipStreamDestroy(writer) == hipSuccess);
  CHECK(hipFree(memory) == hipSuccess);
}

TEST_CASE("the hip stand-in ends a process that leaks") {
  const cli::Outcome outcome = in_child([] {
    hipEvent_t event = nullptr;
    (void)hipEventCreateWithFlags(&event, hipEventDefault);
  });
  CHECK(outcome.status == 70);
  CHECK(cli::has(outcome.err, "leaked 0 allocations and 1 handles"));
}

}  // namespace
}  // namespace arrayjit::stand_in
