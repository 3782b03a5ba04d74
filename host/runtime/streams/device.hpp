#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/fork.hpp"
#include "runtime/compiling/session.hpp"
#include "runtime/streams/storage.hpp"
#include "runtime/threads/weak_list.hpp"

namespace arrayjit::runtime {

class MemoryPool;
class OpenDevice;
class Stream;

/// A dense array on a device.
struct DeviceArray {
  std::shared_ptr<OpenDevice> device;
  DType type;
  Shape shape;
  std::shared_ptr<Storage> storage;  ///< May be larger than the array.
  bool is_writable = true;

  std::uint64_t bytes() const;
};

/// What some memory is for. It is asked only if there is too little.
using Purpose = std::function<std::string()>;

/// An open device. Any thread may use it.
class OpenDevice : public std::enable_shared_from_this<OpenDevice> {
public:
  OpenDevice(std::shared_ptr<const Session> session, int ordinal);

  const std::shared_ptr<const Session>& session() const { return session_; }
  int ordinal() const { return ordinal_; }
  /// Memory and queues are those of the first tier.
  const backends::PluginDevice& driver(std::size_t tier = 0) const { return drivers_[tier]; }
  bool uses_host_memory() const { return driver().info().host_memory; }
  /// Whether kernels here can read memory of `other` where it lies.
  bool reaches(const OpenDevice& other) const {
    return this == &other || (uses_host_memory() && other.uses_host_memory());
  }
  /// Whether it copies from another device without the host.
  bool is_peer_of(const OpenDevice& other) const {
    return session_ == other.session_ && driver().copies_from_peers() && other.driver().copies_from_peers();
  }
  /// For messages.
  std::string description() const;

  // Zeroed. A failure says what the memory was for: `purpose`, or the array with its `name` if it has one.
  std::shared_ptr<Storage> allocate(std::uint64_t bytes, const Purpose& purpose) const;
  DeviceArray allocate(DType type, Shape shape, std::string_view name = {});
  std::uint64_t memory_in_use() const { return *in_use_; }

  /// Some of the caller's memory: where it starts, its bytes, and a digest of what it holds.
  using Origin = std::tuple<const void*, std::uint64_t, std::size_t>;
  /// The device's one copy of that, from `make` if no other is alive.
  std::shared_ptr<Storage> shared_storage(const Origin& origin, const std::function<std::shared_ptr<Storage>()>& make);

  /// Under the backend's scheduler. One without a name is given a number. Dropping it waits for its work.
  std::shared_ptr<Stream> make_stream(std::string name = {});
  /// Under `sync`, for a transfer that the caller waits for.
  std::shared_ptr<Stream> make_waiting_stream();
  std::vector<std::shared_ptr<Stream>> streams() const { return streams_.alive(); }
  /// Waits for every stream, and throws the first failure.
  void await() const;

private:
  backends::Memory allocate_or_reclaim(std::uint64_t bytes) const;

  std::shared_ptr<const Session> session_;
  int ordinal_;
  std::vector<backends::PluginDevice> drivers_;
  std::shared_ptr<MemoryPool> pool_;  ///< Null for host memory.
  std::shared_ptr<std::atomic<std::uint64_t>> in_use_ = std::make_shared<std::atomic<std::uint64_t>>(0);

  Mutex shared_mutex_;
  std::map<Origin, std::weak_ptr<Storage>> shared_;

  WeakList<Stream> streams_;
  std::atomic<std::uint64_t> streams_made_ = 0;
};

}  // namespace arrayjit::runtime
