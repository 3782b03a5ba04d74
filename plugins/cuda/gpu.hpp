#pragma once

#include <bit>
#include <stdexcept>

#include "context.hpp"
#include "sdk/driver/vendor.hpp"

namespace arrayjit::cuda {

/// The SDK's operations as driver calls. Every copy is a stream's: from pageable memory the driver may make the caller
/// wait, but it keeps the stream's order.
class CudaGpu : public sdk::Gpu {
public:
  CudaGpu(const Driver& driver, int ordinal, const ContextOptions& options)
      : driver_(driver),
        ordinal_(ordinal),
        device_(result_of(driver.cuDeviceGet, ordinal)),
        context_(driver, device_, options),
        // Waiting for an event spins, whatever the context's flags say, unless the event has this flag.
        event_flags_((options.flags & CU_CTX_SCHED_BLOCKING_SYNC) != 0 ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT) {
    for (const auto& [limit, value] : options.limits) Current(driver, context())->cuCtxSetLimit(limit, value);
  }

  const Driver& driver() const { return driver_; }
  CUdevice handle() const { return device_; }
  CUcontext context() const { return context_.get(); }

  int enter() const override {
    driver_.cuCtxPushCurrent(context());
    return 0;
  }
  void leave(int /*entered*/) const override { result_of(driver_.cuCtxPopCurrent); }

  std::pair<int, int> dlpack_device() const override {
    constexpr int dlpack_cuda = 2;
    if (context_.is_own()) throw std::runtime_error("with 'context: own', no other library shares the device's memory");
    return {dlpack_cuda, ordinal_};
  }
  int attribute(int number) const override {
    return result_of(driver_.cuDeviceGetAttribute, static_cast<CUdevice_attribute>(number), device_);
  }
  void capability(int& major, int& minor) const override {
    major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }
  void memory(std::size_t& free, std::size_t& total) const override { driver_.cuMemGetInfo(&free, &total); }
  void synchronize() const override { driver_.cuCtxSynchronize(); }

  void* allocate(std::size_t bytes) const override {
    return std::bit_cast<void*>(result_of(driver_.cuMemAlloc, bytes));
  }
  void deallocate(void* memory) const override { driver_.cuMemFree(address(memory)); }
  void zero(void* to, std::size_t bytes, Opaque stream) const override {
    driver_.cuMemsetD8Async(address(to), 0, bytes, stream);
  }
  void upload(void* to, void* from, std::size_t bytes, Opaque stream) const override {
    driver_.cuMemcpyHtoDAsync(address(to), from, bytes, stream);
  }
  void download(void* to, void* from, std::size_t bytes, Opaque stream) const override {
    driver_.cuMemcpyDtoHAsync(to, address(from), bytes, stream);
  }
  void copy(void* to, void* from, std::size_t bytes, Opaque stream) const override {
    driver_.cuMemcpyDtoDAsync(address(to), address(from), bytes, stream);
  }
  void copy_peer(void* to, const Gpu& source, void* from, std::size_t bytes, Opaque stream) const override {
    CUcontext peer = static_cast<const CudaGpu&>(source).context();
    driver_.cuMemcpyPeerAsync(address(to), context(), address(from), peer, bytes, stream);
  }

  Opaque load(const std::string& code) const override { return result_of(driver_.cuModuleLoadData, code.c_str()); }
  Opaque load_file(const std::string& path) const override { return result_of(driver_.cuModuleLoad, path.c_str()); }
  void unload(Opaque module) const override { driver_.cuModuleUnload(module); }
  Opaque find_function(Opaque module, const std::string& name) const override {
    return result_of(driver_.cuModuleGetFunction, module, name.c_str());
  }
  void allow_shared_bytes(Opaque function, std::uint32_t bytes) const override {
    driver_.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes));
  }
  void launch(Opaque function, const sdk::Grid& grid, std::span<void*> arguments, Opaque stream) const override {
    const auto& [groups, threads, shared_bytes] = grid;
    driver_.cuLaunchKernel(function, groups[0], groups[1], groups[2], threads[0], threads[1], threads[2], shared_bytes,
                           stream, arguments.data(), nullptr);
  }

  Opaque create_stream() const override { return result_of(driver_.cuStreamCreate, CU_STREAM_NON_BLOCKING); }
  void destroy_stream(Opaque stream) const override { driver_.cuStreamDestroy(stream); }
  void wait_stream(Opaque stream) const override { driver_.cuStreamSynchronize(stream); }
  void stream_after(Opaque stream, Opaque event) const override { driver_.cuStreamWaitEvent(stream, event, 0); }

  Opaque create_event() const override { return result_of(driver_.cuEventCreate, event_flags_); }
  void destroy_event(Opaque event) const override { driver_.cuEventDestroy(event); }
  void record_event(Opaque event, Opaque stream) const override { driver_.cuEventRecord(event, stream); }
  void wait_event(Opaque event) const override { driver_.cuEventSynchronize(event); }
  bool is_done(Opaque event) const override { return driver_.cuEventQuery.unless(CUDA_ERROR_NOT_READY, event); }
  float milliseconds_between(Opaque first, Opaque last) const override {
    return result_of(driver_.cuEventElapsedTime, first, last);
  }

private:
  static CUdeviceptr address(void* memory) { return std::bit_cast<CUdeviceptr>(memory); }

  const Driver& driver_;
  int ordinal_;
  CUdevice device_;
  Context context_;
  unsigned event_flags_;
};

}  // namespace arrayjit::cuda
