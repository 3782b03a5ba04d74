#pragma once

#include "runtime.hpp"
#include "sdk/driver/vendor.hpp"

namespace arrayjit::hip {

/// The SDK's operations as runtime calls. Every copy is a stream's: from pageable memory the runtime may make the
/// caller wait, but it keeps the stream's order.
class HipGpu : public sdk::Gpu {
public:
  HipGpu(const Runtime& runtime, int ordinal) : runtime_(runtime), ordinal_(ordinal) {}

  int enter() const override {
    const int before = result_of(runtime_.hipGetDevice);
    if (before != ordinal_) runtime_.hipSetDevice(ordinal_);
    return before;
  }
  void leave(int before) const override {
    if (before != ordinal_) runtime_.hipSetDevice(before);
  }

  std::pair<int, int> dlpack_device() const override {
    constexpr int dlpack_rocm = 10;
    return {dlpack_rocm, ordinal_};
  }
  int attribute(int number) const override {
    return result_of(runtime_.hipDeviceGetAttribute, static_cast<hipDeviceAttribute_t>(number), ordinal_);
  }
  void capability(int& major, int& minor) const override {
    major = attribute(hipDeviceAttributeComputeCapabilityMajor);
    minor = attribute(hipDeviceAttributeComputeCapabilityMinor);
  }
  void memory(std::size_t& free, std::size_t& total) const override { runtime_.hipMemGetInfo(&free, &total); }
  void synchronize() const override { runtime_.hipDeviceSynchronize(); }

  void* allocate(std::size_t bytes) const override { return result_of(runtime_.hipMalloc, bytes); }
  void deallocate(void* memory) const override { runtime_.hipFree(memory); }
  void zero(void* to, std::size_t bytes, Opaque stream) const override {
    runtime_.hipMemsetD8Async(to, 0, bytes, stream);
  }
  void upload(void* to, void* from, std::size_t bytes, Opaque stream) const override {
    runtime_.hipMemcpyHtoDAsync(to, from, bytes, stream);
  }
  void download(void* to, void* from, std::size_t bytes, Opaque stream) const override {
    runtime_.hipMemcpyDtoHAsync(to, from, bytes, stream);
  }
  void copy(void* to, void* from, std::size_t bytes, Opaque stream) const override {
    runtime_.hipMemcpyDtoDAsync(to, from, bytes, stream);
  }
  void copy_peer(void* to, const Gpu& source, void* from, std::size_t bytes, Opaque stream) const override {
    runtime_.hipMemcpyPeerAsync(to, ordinal_, from, static_cast<const HipGpu&>(source).ordinal_, bytes, stream);
  }

  Opaque load(const std::string& code) const override { return result_of(runtime_.hipModuleLoadData, code.c_str()); }
  Opaque load_file(const std::string& path) const override { return result_of(runtime_.hipModuleLoad, path.c_str()); }
  void unload(Opaque module) const override { runtime_.hipModuleUnload(module); }
  Opaque find_function(Opaque module, const std::string& name) const override {
    return result_of(runtime_.hipModuleGetFunction, module, name.c_str());
  }
  /// ROCm 5's header says that an array of arguments is not implemented, but the runtime does take one.
  void launch(Opaque function, const sdk::Grid& grid, std::span<void*> arguments, Opaque stream) const override {
    const auto& [groups, threads, shared_bytes] = grid;
    runtime_.hipModuleLaunchKernel(function, groups[0], groups[1], groups[2], threads[0], threads[1], threads[2],
                                   shared_bytes, stream, arguments.data(), nullptr);
  }

  Opaque create_stream() const override { return result_of(runtime_.hipStreamCreateWithFlags, hipStreamNonBlocking); }
  void destroy_stream(Opaque stream) const override { runtime_.hipStreamDestroy(stream); }
  void wait_stream(Opaque stream) const override { runtime_.hipStreamSynchronize(stream); }
  void stream_after(Opaque stream, Opaque event) const override { runtime_.hipStreamWaitEvent(stream, event, 0); }

  Opaque create_event() const override { return result_of(runtime_.hipEventCreateWithFlags, hipEventDefault); }
  void destroy_event(Opaque event) const override { runtime_.hipEventDestroy(event); }
  void record_event(Opaque event, Opaque stream) const override { runtime_.hipEventRecord(event, stream); }
  void wait_event(Opaque event) const override { runtime_.hipEventSynchronize(event); }
  bool is_done(Opaque event) const override { return runtime_.hipEventQuery.unless(hipErrorNotReady, event); }
  float milliseconds_between(Opaque first, Opaque last) const override {
    return result_of(runtime_.hipEventElapsedTime, first, last);
  }

private:
  const Runtime& runtime_;
  int ordinal_;
};

}  // namespace arrayjit::hip
