#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "runtime/session.hpp"
#include "runtime/storage.hpp"

namespace arrayjit::runtime {

class Device;
class Stream;

/// A dense array on a device.
struct DeviceArray {
  std::shared_ptr<Device> device;
  DType type;
  Shape shape;
  std::shared_ptr<Storage> storage;  ///< May be larger than the array.
  bool is_writable = true;

  std::uint64_t bytes() const;
};

/// An open device. Any thread may use it.
class Device : public std::enable_shared_from_this<Device> {
public:
  Device(std::shared_ptr<const Session> session, int ordinal);

  const std::shared_ptr<const Session>& session() const { return session_; }
  int ordinal() const { return ordinal_; }
  /// Memory and queues are those of the first tier.
  const backends::Device& driver(std::size_t tier = 0) const { return drivers_[tier]; }
  bool uses_host_memory() const { return driver().info().host_memory; }
  /// Whether kernels here can read memory of `other` where it lies.
  bool reaches(const Device& other) const { return this == &other || (uses_host_memory() && other.uses_host_memory()); }
  /// Whether it copies from another device without the host.
  bool is_peer_of(const Device& other) const {
    return session_ == other.session_ && driver().copies_from_peers() && other.driver().copies_from_peers();
  }
  /// For messages.
  std::string description() const;

  // Zeroed. A failure says what the memory was for: `purpose`, or the array with its `name` if it has one.
  std::shared_ptr<Storage> allocate(std::uint64_t bytes, std::string_view purpose) const;
  DeviceArray allocate(DType type, Shape shape, std::string_view name = {});
  /// Likewise, on a device that uses host memory, for a result that is the caller's from the start.
  Array allocate_result(DType type, const Shape& shape, std::string_view name) const;
  std::uint64_t memory_in_use() const { return *in_use_; }

  /// The device's one storage for a caller's array, from `upload` if no other is alive.
  std::shared_ptr<Storage> shared_storage(const Array& array, const std::function<std::shared_ptr<Storage>()>& upload);

  /// Under the backend's scheduler. One without a name is given a number.
  std::shared_ptr<Stream> make_stream(std::string name = {});
  /// Under `sync`, for a transfer that the caller waits for.
  std::shared_ptr<Stream> make_waiting_stream();
  std::vector<std::shared_ptr<Stream>> streams() const;
  /// Waits for every stream, and throws the first failure.
  void await() const;

private:
  using ArrayKey = std::tuple<const void*, DType, Shape, Strides>;

  /// `purpose` is called only on failure.
  std::shared_ptr<Storage> allocate_for(std::uint64_t bytes, const std::function<std::string()>& purpose) const;
  [[noreturn]] void fail_to_allocate(std::uint64_t bytes, std::string_view purpose, std::string_view cause) const;
  backends::Memory allocate_or_reclaim(std::uint64_t bytes) const;

  std::shared_ptr<const Session> session_;
  int ordinal_;
  std::vector<backends::Device> drivers_;
  std::shared_ptr<std::atomic<std::uint64_t>> in_use_ = std::make_shared<std::atomic<std::uint64_t>>(0);

  std::mutex copies_mutex_;
  std::map<ArrayKey, std::weak_ptr<Storage>> copies_;

  mutable std::mutex streams_mutex_;
  std::vector<std::weak_ptr<Stream>> streams_;
  std::uint64_t streams_made_ = 0;
};

}  // namespace arrayjit::runtime
