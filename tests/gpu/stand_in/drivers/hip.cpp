// libamdhip64, as hip_runtime_api.h describes it. Each device has one context, and each thread a current device.

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include <boost/type_traits/function_traits.hpp>
#include <cstdio>
#include <sstream>
#include <utility>

#include "core/driver.hpp"
#include "core/settings.hpp"
#include "drivers/codes.hpp"

using namespace arrayjit::stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the names are AMD's.

namespace {

using Side = Driver::Side;
/// Versions of the header differ over whether it is const.
using HostSource = boost::function_traits<decltype(hipMemcpyHtoDAsync)>::arg2_type;

constexpr Code<hipError_t> codes[] = {
    STAND_IN_CODE(success, hipSuccess, "no error"),
    STAND_IN_CODE(not_ready, hipErrorNotReady, "device not ready"),
    STAND_IN_CODE(no_device, hipErrorNoDevice, "no ROCm-capable device is detected"),
    STAND_IN_CODE(old_driver, hipErrorInsufficientDriver, "driver version is insufficient for runtime version"),
    STAND_IN_CODE(invalid_device, hipErrorInvalidDevice, "invalid device ordinal"),
    STAND_IN_CODE(invalid_value, hipErrorInvalidValue, "invalid argument"),
    STAND_IN_CODE(invalid_handle, hipErrorInvalidHandle, "invalid resource handle"),
    STAND_IN_CODE(out_of_memory, hipErrorOutOfMemory, "out of memory"),
    STAND_IN_CODE(invalid_image, hipErrorInvalidImage, "device kernel image is invalid"),
    STAND_IN_CODE(wrong_architecture, hipErrorNoBinaryForGpu, "no kernel image is available for the device"),
    STAND_IN_CODE(no_such_file, hipErrorFileNotFound, "file not found"),
    STAND_IN_CODE(no_such_kernel, hipErrorNotFound, "named symbol not found"),
    STAND_IN_CODE(illegal_address, hipErrorIllegalAddress, "an illegal memory access was encountered"),
    STAND_IN_CODE(misaligned_address, hipErrorIllegalAddress, ""),
    STAND_IN_CODE(launch_failed, hipErrorLaunchFailure, "unspecified launch failure"),
};

// These are never destroyed, since other libraries call the runtime from their own destructors.
Driver& driver = *new Driver(amd);
std::map<int, Context>& contexts = *new std::map<int, Context>;

thread_local int current_device = 0;
thread_local hipError_t last_error = hipSuccess;

[[gnu::destructor]] void check_at_exit() { driver.check_for_leaks(); }

/// Any call starts the runtime.
hipError_t call(const std::function<void()>& body) {
  const Status status = driver.call([&] {
    require(!settings::driver_is_old(), Status::old_driver, "the driver is older than the runtime");
    require(settings::devices() > 0, Status::no_device, "there are no devices");
    body();
  });
  const hipError_t result = find_code(codes, &Code<hipError_t>::status, status)->result;
  if (!settings::keeps_only_errors() || (result != hipSuccess && result != hipErrorNotReady)) last_error = result;
  return result;
}

const char* describe(hipError_t result, const char* Code<hipError_t>::*words) {
  const auto* code = find_code(codes, &Code<hipError_t>::result, result);
  return code != nullptr ? code->*words : "hipErrorUnknown";
}

Context& context_of(int device) {
  require(device >= 0 && device < settings::devices(), Status::invalid_device, "no such device");
  return contexts.try_emplace(device, Context{device}).first->second;
}

Context& current() { return context_of(current_device); }
Stream stream_of(hipStream_t handle) { return driver.stream(handle, current()); }

std::string architecture() { return settings::architecture("gfx90a:sramecc+:xnack-"); }

int attribute_of_devices(hipDeviceAttribute_t attribute) {
  const std::map<hipDeviceAttribute_t, std::size_t> attributes = {
      {hipDeviceAttributeComputeCapabilityMajor, 9},
      {hipDeviceAttributeComputeCapabilityMinor, 0},
      {hipDeviceAttributeWarpSize, amd.warp},
      {hipDeviceAttributeMaxThreadsPerBlock, amd.threads},
      {hipDeviceAttributeMaxSharedMemoryPerBlock, amd.shared_bytes},
      {hipDeviceAttributeMultiprocessorCount, amd.processors},
      {hipDeviceAttributeL2CacheSize, amd.l2_bytes},
  };
  require(attributes.contains(attribute), Status::invalid_value, "an attribute that the stand-in does not have");
  return static_cast<int>(attributes.at(attribute));
}

/// A code object runs on its own processor, unless it asks for features that the device has not.
hipModule_t load(const void* image) {
  auto module = std::make_shared<const Module>(image);
  std::istringstream parts(module->architecture());
  for (std::string part; std::getline(parts, part, ':');) {
    require((":" + architecture() + ":").find(":" + part + ":") != std::string::npos, Status::wrong_architecture,
            "the module is for another architecture");
  }
  return static_cast<hipModule_t>(driver.load(current(), std::move(module)));
}

/// "If host or dest are not pinned, the memory copy will be performed synchronously", and nothing here is pinned.
hipError_t copy_with_host(hipStream_t stream, Side to_side, void* to, Side from_side, const void* from,
                          std::size_t bytes) {
  return call([&] {
    driver.copy(stream_of(stream), to_side, to, from_side, from, bytes);
    Driver::synchronize(stream_of(stream));
  });
}

}  // namespace

// ---- Devices --------------------------------------------------------------------------------------------------------

const char* hipGetErrorName(hipError_t result) { return describe(result, &Code<hipError_t>::name); }
const char* hipGetErrorString(hipError_t result) { return describe(result, &Code<hipError_t>::text); }
hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipPeekAtLastError() { return last_error; }

hipError_t hipInit(unsigned flags) {
  return call([&] { require(flags == 0, Status::invalid_value, "flags must be zero"); });
}

hipError_t hipRuntimeGetVersion(int* version) {
  if (version == nullptr) return hipErrorInvalidValue;
  *version = HIP_VERSION;
  return hipSuccess;
}

hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }

hipError_t hipGetDeviceCount(int* count) {
  return call([&] { out(count) = settings::devices(); });
}

hipError_t hipSetDevice(int device) {
  return call([&] { current_device = context_of(device).device; });
}

hipError_t hipGetDevice(int* device) {
  return call([&] { out(device) = current_device; });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return call([&] {
    context_of(device);
    out(value) = attribute_of_devices(attribute);
  });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* result, int device) {
  return call([&] {
    hipDeviceProp_t& properties = out(result) = {};
    (void)std::snprintf(properties.name, sizeof properties.name, "Emulated AMD GPU %d", context_of(device).device);
    architecture().copy(properties.gcnArchName, sizeof properties.gcnArchName - 1);
    properties.totalGlobalMem = settings::memory();
    properties.major = attribute_of_devices(hipDeviceAttributeComputeCapabilityMajor);
    properties.minor = attribute_of_devices(hipDeviceAttributeComputeCapabilityMinor);
    properties.warpSize = amd.warp;
    properties.maxThreadsPerBlock = amd.threads;
    properties.sharedMemPerBlock = amd.shared_bytes;
    properties.multiProcessorCount = amd.processors;
    properties.l2CacheSize = amd.l2_bytes;
  });
}

hipError_t hipDeviceSynchronize() {
  return call([&] {
    Driver::synchronize(current());
    current().throw_any_fault();
  });
}

// ---- Memory ---------------------------------------------------------------------------------------------------------

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    out(free) = driver.free_bytes(current_device);
    out(total) = settings::memory();
  });
}

hipError_t hipMalloc(void** address, std::size_t bytes) {
  return call([&] { out(address) = bytes > 0 ? driver.allocate(current(), bytes) : nullptr; });
}

hipError_t hipFree(void* address) {
  return call([&] {
    if (address == nullptr) return;
    Driver::synchronize(current());
    driver.free(address);
  });
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, HostSource from, std::size_t bytes, hipStream_t stream) {
  return copy_with_host(stream, Side::device, to, Side::host, from, bytes);
}

hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, std::size_t bytes, hipStream_t stream) {
  return copy_with_host(stream, Side::host, to, Side::device, from, bytes);
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, std::size_t bytes, hipStream_t stream) {
  return call([&] { driver.copy(stream_of(stream), Side::device, to, Side::device, from, bytes); });
}

hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
                              hipStream_t stream) {
  return call([&] {
    require(&driver.owner(to) == &context_of(to_device) && &driver.owner(from) == &context_of(from_device),
            Status::invalid_value, "the memory is not on the devices given");
    driver.copy(stream_of(stream), Side::device, to, Side::device, from, bytes);
  });
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, std::size_t bytes, hipStream_t stream) {
  return call([&] { driver.fill(stream_of(stream), to, value, bytes); });
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind) {
  if (kind == hipMemcpyHostToDevice) return copy_with_host(nullptr, Side::device, to, Side::host, from, bytes);
  return copy_with_host(nullptr, Side::host, to, Side::device, from, bytes);
}

Status arrayjit::stand_in::multiply_in_stream(void* stream, const Gemm& gemm) {
  return driver.call([&] {
    const Stream chosen = stream_of(static_cast<hipStream_t>(stream));
    require(chosen.context == &current(), Status::invalid_device, "the stream is another device's");
    driver.multiply(chosen, gemm);
  });
}

// ---- Streams and events ---------------------------------------------------------------------------------------------

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return call([&] {
    require(flags <= hipStreamNonBlocking, Status::invalid_value, "unknown flags");
    out(stream) = static_cast<hipStream_t>(driver.create_stream(current(), flags != hipStreamNonBlocking));
  });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return call([&] { driver.destroy<Stream>(stream); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return call([&] { Driver::synchronize(stream_of(stream)); });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return call([&] {
    require(flags == 0, Status::invalid_value, "flags must be zero");
    Driver::wait(stream_of(stream), driver.get<Event>(event));
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return call([&] {
    require(flags <= (hipEventBlockingSync | hipEventDisableTiming), Status::invalid_value, "unknown flags");
    out(event) = static_cast<hipEvent_t>(driver.create_event(current(), (flags & hipEventDisableTiming) == 0));
  });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return call([&] { driver.destroy<Event>(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return call([&] { Driver::record(driver.get<Event>(event), stream_of(stream)); });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return call([&] { Driver::poll(driver.get<Event>(event)); });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return call([&] { Driver::synchronize(driver.get<Event>(event)); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  return call(
      [&] { out(milliseconds) = Driver::milliseconds_between(driver.get<Event>(start), driver.get<Event>(end)); });
}

// ---- Modules and launches -------------------------------------------------------------------------------------------

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return call([&] { out(module) = load(image); });
}

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
  return call([&] { out(module) = load(Driver::read_image(path).c_str()); });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return call([&] { driver.unload(module); });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return call([&] {
    require(driver.get<Image>(module).context == &current(), Status::invalid_device, "another device is current");
    out(function) = static_cast<hipFunction_t>(driver.function(module, name));
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void** arguments, void** extra) {
  return call([&] {
    using Wide = std::uint64_t;
    require(extra == nullptr, Status::invalid_value, "the stand-in takes no packed arguments");
    require(std::max({Wide{grid_x} * block_x, Wide{grid_y} * block_y, Wide{grid_z} * block_z}) >> 32 == 0,
            Status::invalid_value, "2^32 threads or more along one axis");
    require(stream_of(stream).context == &current(), Status::invalid_device, "another device is current");
    driver.launch(stream_of(stream), driver.get<Function>(function),
                  {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, arguments);
  });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
