// libcuda, as cuda.h describes it. Where that leaves the driver a choice, this one makes the least forgiving:
// a call that may answer CUDA_ERROR_INVALID_CONTEXT needs the context of its handles to be current, and neither copies
// of pageable memory nor cuMemFree wait for anything.

#include <cuda.h>

#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <list>

#include "core/compiler.hpp"
#include "core/driver.hpp"
#include "core/settings.hpp"
#include "drivers/codes.hpp"

using namespace arrayjit::stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the names are
// NVIDIA's.

struct CUctx_st : Context {
  unsigned flags = 0;
  bool is_primary = false;
  int references = 0;  ///< Zero once it is destroyed.
  std::map<CUlimit, std::size_t> limits = {{CU_LIMIT_STACK_SIZE, 1024},
                                           {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20},
                                           {CU_LIMIT_MALLOC_HEAP_SIZE, 8 << 20},
                                           {CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH, 2},
                                           {CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, 2048},
                                           {CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 64},
                                           {CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0}};
};

namespace {

using Side = Driver::Side;

constexpr Code<CUresult> codes[] = {
    STAND_IN_CODE(success, CUDA_SUCCESS, "no error"),
    STAND_IN_CODE(not_ready, CUDA_ERROR_NOT_READY, "device not ready"),
    STAND_IN_CODE(not_initialized, CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    STAND_IN_CODE(no_device, CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    STAND_IN_CODE(invalid_device, CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    STAND_IN_CODE(invalid_value, CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    STAND_IN_CODE(invalid_context, CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    STAND_IN_CODE(destroyed_context, CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    STAND_IN_CODE(invalid_handle, CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    STAND_IN_CODE(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    STAND_IN_CODE(invalid_image, CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    STAND_IN_CODE(old_driver, CUDA_ERROR_INVALID_IMAGE, ""),
    STAND_IN_CODE(wrong_architecture, CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for the device"),
    STAND_IN_CODE(no_such_file, CUDA_ERROR_FILE_NOT_FOUND, "file not found"),
    STAND_IN_CODE(no_such_kernel, CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    STAND_IN_CODE(peer_already_enabled, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    STAND_IN_CODE(peer_not_enabled, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "peer access has not been enabled"),
    STAND_IN_CODE(unsupported_limit, CUDA_ERROR_UNSUPPORTED_LIMIT, "limit is not supported on this architecture"),
    STAND_IN_CODE(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    STAND_IN_CODE(misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    STAND_IN_CODE(launch_failed, CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
};

// These are never destroyed, since other libraries call the driver from their own destructors.
Driver& driver = *new Driver(nvidia);
std::list<CUctx_st>& contexts = *new std::list<CUctx_st>;
bool initialized = false;

/// A thread's stack of contexts. It has no destructor, for the same reason.
thread_local std::array<CUcontext, 32> stack;
thread_local std::size_t depth = 0;

[[gnu::destructor]] void check_at_exit() {
  driver.check_for_leaks();
  for (const CUctx_st& context : contexts) {
    if (context.references > 0) Driver::fail_for_leaking("a context");
  }
}

CUresult result_of(Status status) { return find_code(codes, &Code<CUresult>::status, status)->result; }

CUresult call(const std::function<void()>& body) {
  return result_of(driver.call([&] {
    require(initialized, Status::not_initialized, "cuInit has not succeeded");
    body();
  }));
}

CUresult describe(CUresult result, const char* Code<CUresult>::*words, const char** text) {
  const auto* code = find_code(codes, &Code<CUresult>::result, result);
  *text = code != nullptr ? code->*words : nullptr;
  return code != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/// 80 for sm_80.
int capability(const std::string& architecture = settings::architecture("sm_80")) {
  return std::stoi(architecture.substr(3));
}

/// A CUdevice is a handle. Unlike NVIDIA's, these differ from the ordinals.
constexpr CUdevice first_device = 100;

int ordinal_of(CUdevice device) {
  require(device >= first_device && device < first_device + settings::devices(), Status::invalid_device,
          "no such device");
  return device - first_device;
}

CUctx_st& live(CUcontext handle) {
  require(std::any_of(contexts.begin(), contexts.end(), [&](const CUctx_st& other) { return &other == handle; }),
          Status::invalid_context, "no such context");
  require(handle->references > 0, Status::destroyed_context, "the context is destroyed");
  return *handle;
}

CUctx_st& current() {
  require(depth > 0, Status::invalid_context, "no context is current");
  return live(stack[depth - 1]);
}

void expect_current(const Context* context) {
  require(context == &current(), Status::invalid_context, "another context is current");
}

template <typename T>
T& own(const void* handle) {
  T& resource = driver.get<T>(handle);
  expect_current(resource.context);
  return resource;
}

Stream own_stream(CUstream handle) {
  Stream stream = driver.stream(handle == CU_STREAM_LEGACY ? nullptr : handle, current());
  expect_current(stream.context);
  return stream;
}

std::size_t& limit_of_current(CUlimit limit) {
  require(current().limits.contains(limit) && (limit != CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH || capability() < 90),
          Status::unsupported_limit, "no such limit on this architecture");
  return current().limits[limit];
}

CUctx_st& primary(CUdevice device) {
  for (CUctx_st& context : contexts) {
    if (context.is_primary && context.device == ordinal_of(device)) return context;
  }
  return contexts.emplace_back(CUctx_st{{ordinal_of(device)}, 0, true});
}

/// NVIDIA's driver frees whatever a context still holds, which would hide a leak.
void release(CUctx_st& context) {
  if (--context.references > 0) return;
  driver.check_for_leaks(&context);
  Driver::synchronize(context);
  for (CUctx_st& other : contexts) other.peers.erase(&context);
  context = {{context.device}, context.flags, context.is_primary};
}

/// Releasing works after a fault, so that it does not pass for a leak, but reports the fault like any other call.
CUresult call_to_release(const std::function<void()>& body) {
  return call([&] {
    body();
    current().throw_any_fault();
  });
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

int attribute_of_devices(CUdevice_attribute attribute) {
  const std::map<CUdevice_attribute, std::size_t> attributes = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability() / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability() % 10},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, nvidia.warp},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, nvidia.threads},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, nvidia.block.x},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, nvidia.block.y},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, nvidia.block.z},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, nvidia.grid.x},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, nvidia.grid.y},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, nvidia.grid.z},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, nvidia.shared_bytes},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, nvidia.opt_in_shared_bytes},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, nvidia.processors},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, nvidia.l2_bytes},
      {CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 3},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
  };
  require(attributes.contains(attribute), Status::invalid_value, "an attribute that the stand-in does not have");
  return static_cast<int>(attributes.at(attribute));
}

/// PTX is compiled as it is loaded, for its own target or any later one.
std::shared_ptr<const Module> module_of(const char* image) {
  constexpr std::string_view ptx_start = "// .target ";
  if (std::strncmp(&out(image), ptx_start.data(), ptx_start.size()) != 0) return std::make_shared<const Module>(image);
  require(capability(image + ptx_start.size()) <= capability(), Status::wrong_architecture, "PTX for a later device");
  Program program{"ptx", image};
  require(program.compile("sm_" + std::to_string(capability()), {}), Status::invalid_image, "bad PTX");
  return std::make_shared<const Module>(program.image.data());
}

/// A cubin runs on its own major version, from its own minor version up. One such as sm_90a runs only on that.
CUmodule load(const void* image) {
  Context& context = current();
  require(!settings::driver_is_old(), Status::old_driver, "the module is from a newer toolkit");
  auto module = module_of(static_cast<const char*>(image));
  const int built_for = module->architecture().starts_with("sm_") ? capability(module->architecture()) : 0;
  const int newest = module->architecture().ends_with('a') ? built_for : built_for / 10 * 10 + 9;
  require(built_for <= capability() && capability() <= newest, Status::wrong_architecture,
          "the module is for another architecture");
  return static_cast<CUmodule>(driver.load(context, std::move(module)));
}

}  // namespace

// ---- Devices --------------------------------------------------------------------------------------------------------

CUresult cuGetErrorName(CUresult result, const char** name) { return describe(result, &Code<CUresult>::name, name); }
CUresult cuGetErrorString(CUresult result, const char** text) { return describe(result, &Code<CUresult>::text, text); }

CUresult cuInit(unsigned flags) {
  return result_of(driver.call([&] {
    require(flags == 0, Status::invalid_value, "flags must be zero");
    require(settings::devices() > 0, Status::no_device, "there are no devices");
    initialized = true;
  }));
}

CUresult cuDriverGetVersion(int* version) {
  return result_of(driver.call([&] { out(version) = settings::driver_is_old() ? CUDA_VERSION - 1000 : CUDA_VERSION; }));
}

CUresult cuDeviceGetCount(int* count) {
  return call([&] { out(count) = settings::devices(); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call([&] {
    require(ordinal >= 0 && ordinal < settings::devices(), Status::invalid_device, "no such device");
    out(device) = first_device + ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call([&] { (void)std::snprintf(&out(name), length, "Emulated NVIDIA GPU %d", ordinal_of(device)); });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  return call([&] {
    ordinal_of(device);
    out(bytes) = settings::memory();
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return call([&] {
    ordinal_of(device);
    out(value) = attribute_of_devices(attribute);
  });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return call([&] { out(can) = ordinal_of(device) != ordinal_of(peer) ? 1 : 0; });
}

// ---- Contexts -------------------------------------------------------------------------------------------------------

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call([&] { ++(out(context) = &primary(device))->references; });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call([&] {
    require(primary(device).references > 0, Status::invalid_context, "the primary context is not retained");
    release(primary(device));
  });
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned flags, CUdevice device) {
#else
CUresult cuCtxCreate(CUcontext* context, unsigned flags, CUdevice device) {
#endif
  return call([&] {
    require(flags <= CU_CTX_FLAGS_MASK && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1, Status::invalid_value,
            "unknown flags, or two ways of scheduling");
    stack.at(depth) = out(context) = &contexts.emplace_back(CUctx_st{{ordinal_of(device)}, flags, false, 1});
    ++depth;
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return call([&] {
    require(!live(context).is_primary, Status::invalid_context, "a primary context is released, not destroyed");
    release(*context);
    if (depth > 0 && stack[depth - 1] == context) --depth;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return call([&] {
    stack.at(depth) = &live(context);
    ++depth;
  });
}

CUresult cuCtxPopCurrent(CUcontext* popped) {
  return call([&] {
    require(depth > 0, Status::invalid_context, "no context is current");
    --depth;
    if (popped != nullptr) *popped = stack[depth];
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call([&] {
    if (context != nullptr) live(context);
    if (depth > 0) --depth;
    if (context != nullptr) stack[depth++] = context;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return call([&] { out(context) = depth > 0 ? stack[depth - 1] : nullptr; });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return call([&] { out(device) = first_device + current().device; });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return call([&] { out(flags) = current().flags; });
}

CUresult cuCtxSynchronize() {
  return call([&] {
    Driver::synchronize(current());
    current().throw_any_fault();
  });
}

CUresult cuCtxGetLimit(std::size_t* value, CUlimit limit) {
  return call([&] { out(value) = limit_of_current(limit); });
}

CUresult cuCtxSetLimit(CUlimit limit, std::size_t value) {
  return call([&] {
    require((limit != CU_LIMIT_MAX_L2_FETCH_GRANULARITY || value <= 128) &&
                (limit != CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH || value <= 24),
            Status::invalid_value, "beyond what this limit can be");
    limit_of_current(limit) = value;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return call([&] {
    require(flags == 0, Status::invalid_value, "flags must be zero");
    require(&live(peer) != &current(), Status::invalid_context, "a context is not its own peer");
    require(current().peers.insert(peer).second, Status::peer_already_enabled, "peer access is already enabled");
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return call([&] { require(current().peers.erase(&live(peer)) > 0, Status::peer_not_enabled, "not a peer"); });
}

// ---- Memory ---------------------------------------------------------------------------------------------------------

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    out(free) = driver.free_bytes(current().device);
    out(total) = settings::memory();
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  return call([&] {
    require(bytes > 0, Status::invalid_value, "allocating no bytes");
    out(address) = reinterpret_cast<CUdeviceptr>(driver.allocate(current(), bytes));
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return call_to_release([&] {
    expect_current(&driver.owner(pointer(address)));
    driver.free(pointer(address));
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return call([&] { driver.copy(own_stream(stream), Side::device, pointer(to), Side::host, from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return call([&] { driver.copy(own_stream(stream), Side::host, to, Side::device, pointer(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return call([&] { driver.copy(own_stream(stream), Side::device, pointer(to), Side::device, pointer(from), bytes); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           std::size_t bytes, CUstream stream) {
  return call([&] {
    require(&driver.owner(pointer(to)) == &live(to_context) && &driver.owner(pointer(from)) == &live(from_context),
            Status::invalid_value, "the memory is not of the contexts given");
    driver.copy(own_stream(stream), Side::device, pointer(to), Side::device, pointer(from), bytes);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return call([&] { driver.fill(own_stream(stream), pointer(to), value, bytes); });
}

Status arrayjit::stand_in::multiply_in_stream(void* stream, const Gemm& gemm) {
  return driver.call([&] { driver.multiply(own_stream(static_cast<CUstream>(stream)), gemm); });
}

// ---- Streams and events ---------------------------------------------------------------------------------------------

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call([&] {
    require(flags <= CU_STREAM_NON_BLOCKING, Status::invalid_value, "unknown flags");
    out(stream) = static_cast<CUstream>(driver.create_stream(current(), flags != CU_STREAM_NON_BLOCKING));
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return call_to_release([&] {
    own<Stream>(stream);
    driver.destroy<Stream>(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call([&] { Driver::synchronize(own_stream(stream)); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return call([&] {
    require(flags == CU_EVENT_WAIT_DEFAULT, Status::invalid_value, "flags that are only for capturing");
    Driver::wait(own_stream(stream), driver.get<Event>(event));
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call([&] {
    require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), Status::invalid_value, "unknown flags");
    out(event) = static_cast<CUevent>(driver.create_event(current(), (flags & CU_EVENT_DISABLE_TIMING) == 0));
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call_to_release([&] {
    own<Event>(event);
    driver.destroy<Event>(event);
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call([&] { Driver::record(driver.get<Event>(event), own_stream(stream)); });
}

CUresult cuEventQuery(CUevent event) {
  return call([&] { Driver::poll(driver.get<Event>(event)); });
}

CUresult cuEventSynchronize(CUevent event) {
  return call([&] { Driver::synchronize(own<Event>(event)); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call([&] { out(milliseconds) = Driver::milliseconds_between(own<Event>(start), driver.get<Event>(end)); });
}

// ---- Modules and launches -------------------------------------------------------------------------------------------

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return call([&] { out(module) = load(image); });
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return call([&] { out(module) = load(Driver::read_image(path).c_str()); });
}

CUresult cuModuleUnload(CUmodule module) {
  return call_to_release([&] {
    own<Image>(module);
    driver.unload(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call([&] {
    own<Image>(module);
    out(function) = static_cast<CUfunction>(driver.function(module, name));
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return call([&] {
    auto& function = own<Function>(handle);
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, Status::invalid_value,
            "an attribute that the stand-in does not have");
    require(value >= 0 && value + function.kernel->shared_bytes() <= nvidia.opt_in_shared_bytes, Status::invalid_value,
            "too much shared memory");
    function.most_dynamic_shared = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  return call([&] {
    require(extra == nullptr, Status::invalid_value, "the stand-in takes no packed arguments");
    driver.launch(own_stream(stream), driver.get<Function>(function),
                  {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}, arguments);
  });
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
