#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>

#include "sdk/driver/plugin.hpp"

namespace arrayjit::sdk {

/// Puts what was being done before the cause of a failure.
template <typename Body, typename Describe>
auto explained(const Body& body, const Describe& describe) {
  try {
    return body();
  } catch (const Absent& absence) {
    throw Absent(describe() + ": " + absence.what());
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(describe() + ": " + failure.what());
  }
}

/// The ABI's device, over a vendor's `Gpu`.
class DriverDevice final : public DiscreteDevice {
public:
  /// Binds the GPU to this thread while it lives.
  class Bound {
  public:
    explicit Bound(const DriverDevice& device) : device_(device), entered_(device.gpu_->enter()) {}
    Bound(const Bound&) = delete;
    Bound& operator=(const Bound&) = delete;
    ~Bound() {
      device_.quietly([&] { device_.gpu_->leave(entered_); });
    }

    const Gpu* operator->() const { return device_.gpu_.get(); }

  private:
    const DriverDevice& device_;
    int entered_;
  };

  DriverDevice(const DriverPlugin& plugin, std::string architecture, std::unique_ptr<Gpu> gpu);
  ~DriverDevice() override;

  static DriverDevice& of(aj_device* device) { return static_cast<DriverDevice&>(*device); }
  const Gpu& gpu() const { return *gpu_; }
  Bound bind() const { return Bound(*this); }

  std::unique_ptr<aj_image> load(const aj_code& code) override;
  std::unique_ptr<aj_image> load_custom(aj_custom_form form, std::string content) const;
  void* allocate(std::uint64_t bytes) override { return bind()->allocate(bytes); }
  void deallocate(void* memory) noexcept override;
  void multiply(aj_queue* queue, const aj_product& product, const void* a, const void* b, void* c) override;
  /// With its handle of the BLAS.
  void destroy_stream(Gpu::Opaque stream) const noexcept;
  void copy(aj_queue* queue, aj_copy_kind kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) override;
  void copy_peer(aj_queue* queue, aj_buffer to, const DriverDevice& source, aj_buffer from, std::uint64_t bytes) const;
  void zero(aj_queue* queue, aj_buffer to, std::uint64_t bytes) override;
  std::unique_ptr<aj_queue> create_queue() override;

  Gpu::Opaque stream_of(aj_queue* queue) const;

  /// Adds work to a queue. With none, waits for it.
  template <typename Work>
  void submit(aj_queue* queue, const Work& work) const {
    const Bound bound = bind();
    work(*gpu_, stream_of(queue));
    if (queue == nullptr) bound->wait_stream(stream_);
  }

  /// For what cannot report a failure. After a kernel has faulted, every release fails, and that has been reported.
  template <typename Body>
  void quietly(const Body& body) const noexcept {
    if (aj_error* error = guarded(body)) {
      plugin_.host.log(plugin_.host.context, AJ_LOG_INFO, error->message);
      error->release(error);
    }
  }

private:
  const DriverPlugin& plugin_;
  std::string architecture_;
  std::unique_ptr<Gpu> gpu_;
  mutable std::mutex blas_mutex_;
  mutable std::map<void*, std::shared_ptr<void>> blas_handles_;  ///< By stream.
  /// For work that comes with no queue. The driver's plain calls would not do: they wait for the application's default
  /// stream, and most fills and copies return before they have finished.
  Gpu::Opaque stream_ = bind()->create_stream();
};

/// Launches a hand-written kernel of an image that a `DriverDevice` loaded.
void launch_custom(aj_image* image, aj_queue* queue, const aj_custom_launch* launch);

}  // namespace arrayjit::sdk
