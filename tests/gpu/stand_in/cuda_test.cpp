// The cuda plugin's extension and options, and that its stand-in driver catches misuse.

#include "arrayjit/cuda.h"

#include <cuda.h>

#include <array>
#include <csignal>
#include <thread>

#include "extension_checks.hpp"

namespace arrayjit::stand_in {
namespace {

const Vendor cuda = vendors.emplace_back(Vendor{
    .plugin = "cuda",
    .architecture = "sm_80",
    .other_architecture = "sm_90",
    .unknown_architecture = "sm_35",
    .warp = 32,
    .no_device = "cuInit failed with CUDA_ERROR_NO_DEVICE (100)",
    .old_driver = "the driver is for CUDA " + std::to_string(CUDA_VERSION / 1000 - 1),
    .out_of_memory = "cuMemAlloc failed with CUDA_ERROR_OUT_OF_MEMORY (2)",
    .launch_failed = "failed with CUDA_ERROR_LAUNCH_FAILED (719)",
    .illegal_address = "failed with CUDA_ERROR_ILLEGAL_ADDRESS (700)",
    .bad_launch = "cuLaunchKernel failed with CUDA_ERROR_INVALID_VALUE (1)",
    .no_kernel = "cuModuleGetFunction failed with CUDA_ERROR_NOT_FOUND (500)",
    .bad_image = "cuModuleLoad failed with CUDA_ERROR_INVALID_IMAGE (200)",
    .wrong_architecture = "cuModuleLoad failed with CUDA_ERROR_NO_BINARY_FOR_GPU (209)",
});

using Cuda = Extension<aj_cuda>;

Cuda cuda_of(const Device& device) { return {device, AJ_CUDA_EXTENSION}; }
CUcontext context_of(const Device& device) { return ask<CUcontext>(cuda_of(device), &aj_cuda::device_context); }

CUcontext current_context() {
  CUcontext context = nullptr;
  REQUIRE(cuCtxGetCurrent(&context) == CUDA_SUCCESS);
  return context;
}

/// The application's own use of the driver: the primary context of the first device, which is current meanwhile.
struct Application {
  Application() {
    REQUIRE(cuInit(0) == CUDA_SUCCESS);
    cuDeviceGet(&device, 0);
    cuDevicePrimaryCtxRetain(&context, device);
    REQUIRE(cuCtxPushCurrent(context) == CUDA_SUCCESS);
    REQUIRE(cuMemAlloc(&memory, sizeof(int)) == CUDA_SUCCESS);
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() {
    cuMemFree(memory);
    for (CUstream stream : streams) cuStreamDestroy(stream);
    cuCtxPopCurrent(nullptr);
    cuDevicePrimaryCtxRelease(device);
  }

  CUstream make_stream(unsigned flags) {
    cuStreamCreate(&streams.emplace_back(), flags);
    return streams.back();
  }
  int read(CUstream stream) const {
    int value = 0;
    CHECK(cuMemcpyDtoHAsync(&value, memory, sizeof value, stream) == CUDA_SUCCESS);
    CHECK(cuStreamSynchronize(stream) == CUDA_SUCCESS);
    return value;
  }

  CUdevice device = 0;
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  std::vector<CUstream> streams;
};

struct Flag {
  const char* word;
  aj_cuda_flag ours;
  CUctx_flags theirs;
};
constexpr std::array<Flag, 9> context_flags = {{
    {"auto", AJ_CUDA_SCHEDULE_AUTO, CU_CTX_SCHED_AUTO},
    {"spin", AJ_CUDA_SCHEDULE_SPIN, CU_CTX_SCHED_SPIN},
    {"yield", AJ_CUDA_SCHEDULE_YIELD, CU_CTX_SCHED_YIELD},
    {"blocking_sync", AJ_CUDA_SCHEDULE_BLOCKING_SYNC, CU_CTX_SCHED_BLOCKING_SYNC},
    {"map_host", AJ_CUDA_MAP_HOST, CU_CTX_MAP_HOST},
    {"local_memory_resize_to_max", AJ_CUDA_LOCAL_MEMORY_RESIZE_TO_MAX, CU_CTX_LMEM_RESIZE_TO_MAX},
    {"coredump", AJ_CUDA_COREDUMP, CU_CTX_COREDUMP_ENABLE},
    {"user_coredump", AJ_CUDA_USER_COREDUMP, CU_CTX_USER_COREDUMP_ENABLE},
    {"sync_memops", AJ_CUDA_SYNC_MEMOPS, CU_CTX_SYNC_MEMOPS},
}};

struct Limit {
  const char* word;
  aj_cuda_limit ours;
  CUlimit theirs;
  std::uint64_t value;
};
constexpr std::array<Limit, 7> context_limits = {{
    {"stack_size", AJ_CUDA_STACK_SIZE, CU_LIMIT_STACK_SIZE, 4096},
    {"printf_fifo_size", AJ_CUDA_PRINTF_FIFO_SIZE, CU_LIMIT_PRINTF_FIFO_SIZE, 3 << 20},
    {"malloc_heap_size", AJ_CUDA_MALLOC_HEAP_SIZE, CU_LIMIT_MALLOC_HEAP_SIZE, 5ULL << 30},
    {"device_runtime_sync_depth", AJ_CUDA_DEVICE_RUNTIME_SYNC_DEPTH, CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH, 5},
    {"device_runtime_pending_launches", AJ_CUDA_DEVICE_RUNTIME_PENDING_LAUNCHES,
     CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, 100},
    {"l2_fetch_granularity", AJ_CUDA_L2_FETCH_GRANULARITY, CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 32},
    {"persisting_l2_size", AJ_CUDA_PERSISTING_L2_SIZE, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 1 << 20},
}};

// ---- The plugin -----------------------------------------------------------------------------------------------------

TEST_CASE("cuda's extension describes a device, synchronizes it, and shows every driver call to its hook") {
  const Cuda extension(Backend({.backend = "cuda"}), AJ_CUDA_EXTENSION);
  CHECK(ask<int>(extension, &aj_cuda::driver_version) == CUDA_VERSION);
  CHECK(ask<int>(extension, &aj_cuda::compiler_version) == CUDA_VERSION);
  check_device_queries<aj_cuda>(cuda, CU_DEVICE_ATTRIBUTE_WARP_SIZE, {8, 0});
  check_hook<aj_cuda>(cuda, {"cuMemAlloc", "cuMemcpyPeerAsync", "cuLaunchKernel"}, CUDA_ERROR_OUT_OF_MEMORY);
  check_synchronize<aj_cuda>(cuda, [](const Cuda& busy) { busy.call(&aj_cuda::synchronize); });
  check_synchronize<aj_cuda>(cuda, [](const Cuda& busy) {
    busy.call(&aj_cuda::synchronize_context, ask<CUcontext>(busy, &aj_cuda::device_context));
  });
}

TEST_CASE("the pools on a cuda device keep a quarter of it at most, and nothing of a backend that is gone") {
  check_pool_limit<aj_cuda>(cuda);
}

TEST_CASE("cuda works in the primary context unless the config asks for its own") {
  const Application application;
  CHECK(context_of(Backend({.backend = "cuda"}).device()) == application.context);
  const Device device = backend_with("cuda", "context: own, context_flags: blocking_sync coredump").device();
  CHECK(context_of(device) != application.context);
  CHECK(ask<std::uint32_t>(cuda_of(device), &aj_cuda::context_flags, context_of(device)) ==
        (CU_CTX_SCHED_BLOCKING_SYNC | CU_CTX_COREDUMP_ENABLE));
  const Context context = holding(device, {1, 2});
  scale(load_kernels(cuda, device), context, 3);
  CHECK(x_of(context) == Ints{3, 6});
  CHECK(current_context() == application.context);
}

TEST_CASE("each flag of a context, from the config or the extension, reaches the driver and is read back") {
  for (const Flag& flag : context_flags) {
    INFO(std::string(flag.word));
    const Device device = backend_with("cuda", std::string("context: own, context_flags: ") + flag.word).device(1);
    const Cuda extension = cuda_of(device);
    auto made = ask<CUcontext>(extension, &aj_cuda::create_context, flag.ours);
    CHECK(current_context() == nullptr);
    for (CUcontext context : {made, context_of(device)}) {
      CHECK(ask<std::uint32_t>(extension, &aj_cuda::context_flags, context) == flag.theirs);
      CHECK(ask<std::uint32_t>(extension, &aj_cuda::context_device, context) == 1);
    }
    extension.call(&aj_cuda::destroy_context, made);
  }
  const Cuda extension = cuda_of(Backend({.backend = "cuda"}).device());
  CHECK_REFUSED(ask<CUcontext>(extension, &aj_cuda::create_context, AJ_CUDA_SCHEDULE_SPIN | AJ_CUDA_SCHEDULE_YIELD),
                "cuCtxCreate failed with CUDA_ERROR_INVALID_VALUE");
  CHECK_REFUSED(backend_with("cuda", "context: own, context_flags: spinning"), "'spinning'");
  CHECK_REFUSED(backend_with("cuda", "context_flags: spin"), "needs 'context: own'");
}

TEST_CASE("each limit of a context is set by the config or the extension, and read back") {
  const Application application;
  for (const Limit& limit : context_limits) {
    INFO(std::string(limit.word));
    const Device device = backend_with("cuda", limit.word + (": " + std::to_string(limit.value))).device();
    std::size_t value = 0;
    cuCtxGetLimit(&value, limit.theirs);
    CHECK(value == limit.value);
    cuda_of(device).call(&aj_cuda::set_limit, application.context, limit.ours, 2 * limit.value);
    cuCtxGetLimit(&value, limit.theirs);
    CHECK(value == 2 * limit.value);
    CHECK(ask<std::uint64_t>(cuda_of(device), &aj_cuda::get_limit, application.context, limit.ours) == value);
  }
  const ScopedVariable architecture("STAND_IN_ARCHITECTURE", "sm_90");
  CHECK_REFUSED(backend_with("cuda", "device_runtime_sync_depth: 4").device(1),
                "cuCtxSetLimit failed with CUDA_ERROR_UNSUPPORTED_LIMIT");
}

TEST_CASE("contexts are pushed, popped, read and set on the calling thread") {
  const Device device = Backend({.backend = "cuda"}).device();
  const Cuda extension = cuda_of(device);
  const auto current = [&] { return ask<CUcontext>(extension, &aj_cuda::get_current_context); };
  auto first = ask<CUcontext>(extension, &aj_cuda::create_context, 0);
  auto second = ask<CUcontext>(extension, &aj_cuda::create_context, 0);

  extension.call(&aj_cuda::push_context, first);
  extension.call(&aj_cuda::push_context, second);
  CHECK(current() == second);
  std::thread([&] { CHECK(current() == nullptr); }).join();
  extension.call(&aj_cuda::set_current_context, context_of(device));
  CHECK(current_context() == context_of(device));
  CHECK(ask<CUcontext>(extension, &aj_cuda::pop_context) == context_of(device));
  CHECK(current() == first);
  extension.call(&aj_cuda::destroy_context, second);
  extension.call(&aj_cuda::destroy_context, first);
  CHECK(current() == nullptr);
  CHECK_REFUSED(ask<CUcontext>(extension, &aj_cuda::pop_context),
                "cuCtxPopCurrent failed with CUDA_ERROR_INVALID_CONTEXT");
  CHECK_REFUSED(extension.call(&aj_cuda::push_context, first), "CUDA_ERROR_CONTEXT_IS_DESTROYED");
}

TEST_CASE("the application's current context is left as it was, on any thread") {
  const Application application;
  for (const char* scheduler : {"sync_", "multicore_", "pipes_", "native_"}) {
    work_while_checking(cuda, scheduler, [&] { CHECK(current_context() == application.context); });
    std::thread([&] { work_while_checking(cuda, scheduler, [] { CHECK(current_context() == nullptr); }); }).join();
  }
  // Nothing was left on the stack beneath it, either.
  cuCtxPopCurrent(nullptr);
  CHECK(current_context() == nullptr);
  cuCtxPushCurrent(application.context);
}

TEST_CASE("a kernel reaches another device's memory only while peer access is enabled") {
  const Backend backend = backend_with("cuda", "context: own");
  const Device near = backend.device(0);
  const Device far = backend.device(1);
  const Cuda extension = cuda_of(near);
  CHECK(ask<int>(extension, &aj_cuda::can_access_peer, 1) == 1);
  CHECK(ask<int>(extension, &aj_cuda::can_access_peer, 0) == 0);
  CHECK_REFUSED(ask<int>(extension, &aj_cuda::can_access_peer, 2), "CUDA_ERROR_INVALID_DEVICE");

  const Context source = holding(far, {42}).with("address", far.allocate(DType::u64, {1}));
  load_kernels(cuda, far).launch(source.stream(), "give_address", {},
                                 {KernelArgument::in(source.at("x")), KernelArgument::out(source.at("address"))});
  const std::uint64_t address = elements_of<std::uint64_t>(source.to_host("address"))[0];
  const Context reader = holding(near, {0});
  const auto read = [&] {
    load_kernels(cuda, near)
        .launch(reader.stream(), "read_address", {}, {KernelArgument::out(reader.at("x")), address});
    return x_of(reader);
  };
  const auto change = [&](auto function) { extension.call(function, context_of(near), context_of(far)); };

  change(&aj_cuda::enable_peer_access);
  CHECK_REFUSED(change(&aj_cuda::enable_peer_access), "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED");
  CHECK(read() == Ints{42});
  change(&aj_cuda::disable_peer_access);
  CHECK_REFUSED(change(&aj_cuda::disable_peer_access), "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED");
  CHECK_REFUSED(read(), cuda.illegal_address);
  CHECK_REFUSED(near.allocate(DType::u8, {1}), "needs the process to be restarted");
  CHECK(x_of(source) == Ints{42});
}

TEST_CASE("a device that is newer than NVRTC gets PTX") {
  const ScopedVariable architecture("STAND_IN_ARCHITECTURE", "sm_150");
  const Backend backend({.backend = "cuda"});
  const Context context = holding(backend.device(), {1, 2, 3});
  backend.compile("inout x: i32[3]\nx[i] += 1").link(context).routines.at("main").run();
  CHECK(x_of(context) == Ints{2, 3, 4});
}

TEST_CASE("with no driver, cuda gives the reason for not running, and still compiles") {
  const cli::Shell shell;
  shell.folder.write("p.aj", "out y: i32[3]\ny[i] = i");
  // This hides any driver further along the path.
  const std::filesystem::path hiding = shell.folder.write("libraries/libcuda.so.1", "").parent_path();
  const ScopedVariable path("LD_LIBRARY_PATH", hiding.string() + ":" + std::getenv("LD_LIBRARY_PATH"));
  shell.fails("run p.aj --backend cuda", 1, "libcuda.so.1");
  shell.output_of("compile p.aj --backend cuda --arch sm_90");
}

// ---- The stand-in ---------------------------------------------------------------------------------------------------

TEST_CASE("the cuda stand-in gives wrong data after a missing wait") {
  Application application;
  CUstream writer = application.make_stream(CU_STREAM_NON_BLOCKING);
  CUstream reader = application.make_stream(CU_STREAM_NON_BLOCKING);
  cuMemsetD8Async(application.memory, 1, sizeof(int), writer);
  CHECK(application.read(reader) == -1);
  CHECK(application.read(nullptr) == -1);

  CUevent written = nullptr;
  cuEventCreate(&written, CU_EVENT_DEFAULT);
  cuEventRecord(written, writer);
  cuStreamWaitEvent(reader, written, 0);
  cuEventDestroy(written);
  CHECK(application.read(reader) == 0x01010101);

  // Blocking streams and the default stream need no such wait.
  CUstream blocking = application.make_stream(CU_STREAM_DEFAULT);
  cuMemsetD8Async(application.memory, 2, sizeof(int), blocking);
  CHECK(application.read(nullptr) == 0x02020202);
  cuMemsetD8Async(application.memory, 3, sizeof(int), nullptr);
  CHECK(application.read(blocking) == 0x03030303);
}

TEST_CASE("the cuda stand-in refuses a missing or wrong context, and memory of the wrong kind or size") {
  Application application;
  CUstream stream = application.make_stream(CU_STREAM_DEFAULT);
  std::array<int, 2> on_host{};
  CHECK(cuMemcpyHtoDAsync(application.memory, on_host.data(), 5, stream) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(on_host.data()), 0, 4, stream) == CUDA_ERROR_INVALID_VALUE);

  const Device other = Backend({.backend = "cuda"}).device(1);
  for (CUcontext context : {context_of(other), CUcontext{}}) {
    cuCtxSetCurrent(context);
    CHECK(cuMemsetD8Async(application.memory, 0, 4, stream) == CUDA_ERROR_INVALID_CONTEXT);
  }
  cuCtxPushCurrent(application.context);
}

TEST_CASE("the cuda stand-in ends a process that touches device memory, or leaks") {
  const auto touch = [] {
    const Application application;
    *std::bit_cast<volatile int*>(application.memory) = 0;
  };
  CHECK(in_child(touch).status == -SIGSEGV);
  CHECK(in_child([] { const Application application; }).status == 0);

  const auto leak = [](const std::function<void(Application&)>& forget) {
    const cli::Outcome outcome = in_child([&] {
      Application application;
      forget(application);
    });
    return outcome.status == 70 && cli::has(outcome.err, "leaked");
  };
  CHECK(leak([](Application& application) { application.memory = 0; }));
  CHECK(leak([](Application& application) { cuDevicePrimaryCtxRetain(&application.context, application.device); }));
  CHECK(leak([](Application& application) {
    application.make_stream(CU_STREAM_DEFAULT);
    application.streams.clear();
  }));
}

}  // namespace
}  // namespace arrayjit::stand_in
