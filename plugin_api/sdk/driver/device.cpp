#include "sdk/driver/device.hpp"

namespace arrayjit::sdk {
namespace {

struct DriverEvent : aj_event {
  explicit DriverEvent(const DriverDevice& device) : device(device) {}
  ~DriverEvent() override {
    device.quietly([&] { device.bind()->destroy_event(handle); });
  }

  void wait() const override { device.bind()->wait_event(handle); }
  bool is_done() const override { return device.bind()->is_done(handle); }
  double seconds_until(const aj_event& last) const override {
    return device.bind()->milliseconds_between(handle, static_cast<const DriverEvent&>(last).handle) / 1e3;
  }

  const DriverDevice& device;
  Gpu::Opaque handle = device.bind()->create_event();
};

struct DriverQueue : aj_queue {
  explicit DriverQueue(const DriverDevice& device) : device(device) {}
  ~DriverQueue() override { device.destroy_stream(stream); }

  std::unique_ptr<aj_event> record() override {
    auto event = std::make_unique<DriverEvent>(device);
    device.bind()->record_event(event->handle, stream);
    return event;
  }
  void after(const aj_event& event) override {
    device.bind()->stream_after(stream, static_cast<const DriverEvent&>(event).handle);
  }

  const DriverDevice& device;
  Gpu::Opaque stream = device.bind()->create_stream();
};

}  // namespace

DriverDevice::DriverDevice(const DriverPlugin& plugin, std::string architecture, std::unique_ptr<Gpu> gpu)
    : plugin_(plugin), architecture_(std::move(architecture)), gpu_(std::move(gpu)) {}

DriverDevice::~DriverDevice() { destroy_stream(stream_); }

void DriverDevice::destroy_stream(Gpu::Opaque stream) const noexcept {
  quietly([&] {
    const Bound bound = bind();
    const std::scoped_lock lock(blas_mutex_);
    blas_handles_.erase(stream);
    bound->destroy_stream(stream);
  });
}

void DriverDevice::multiply(aj_queue* queue, const aj_product& product, const void* a, const void* b, void* c) {
  submit(queue, [&](const Gpu& /*gpu*/, Gpu::Opaque stream) {
    const std::scoped_lock lock(blas_mutex_);
    std::shared_ptr<void>& handle = blas_handles_[stream];
    if (!handle) handle = plugin_.blas().handle_for(stream);
    plugin_.blas().multiply(handle.get(), product, a, b, c);
  });
}

void DriverDevice::deallocate(void* memory) noexcept {
  quietly([&] { bind()->deallocate(memory); });
}

void DriverDevice::copy(aj_queue* queue, aj_copy_kind kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) {
  submit(queue, [&](const Gpu& gpu, Gpu::Opaque stream) {
    switch (kind) {
      case AJ_COPY_TO_DEVICE: return gpu.upload(address_of(to), address_of(from), bytes, stream);
      case AJ_COPY_TO_HOST: return gpu.download(address_of(to), address_of(from), bytes, stream);
      default: return gpu.copy(address_of(to), address_of(from), bytes, stream);
    }
  });
}

void DriverDevice::copy_peer(aj_queue* queue, aj_buffer to, const DriverDevice& source, aj_buffer from,
                             std::uint64_t bytes) const {
  submit(queue, [&](const Gpu& gpu, Gpu::Opaque stream) {
    gpu.copy_peer(address_of(to), source.gpu(), address_of(from), bytes, stream);
  });
}

void DriverDevice::zero(aj_queue* queue, aj_buffer to, std::uint64_t bytes) {
  submit(queue, [&](const Gpu& gpu, Gpu::Opaque stream) { gpu.zero(address_of(to), bytes, stream); });
}

std::unique_ptr<aj_queue> DriverDevice::create_queue() { return std::make_unique<DriverQueue>(*this); }

Gpu::Opaque DriverDevice::stream_of(aj_queue* queue) const {
  return queue == nullptr ? stream_ : static_cast<DriverQueue*>(queue)->stream;
}

}  // namespace arrayjit::sdk
