#include "runtime/streams/device.hpp"

#include <fmt/core.h>

#include <exception>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/streams/memory_pool.hpp"
#include "runtime/streams/stream.hpp"

namespace arrayjit::runtime {
namespace {

/// Another pointer to `stream`, with a count of its own. Its last copy takes `last_step`.
std::shared_ptr<Stream> ending_with(std::shared_ptr<Stream> stream, void (*last_step)(const Stream&)) {
  Stream* const address = stream.get();
  return {address, [held = std::move(stream), last_step](const Stream*) mutable {
            if (!held->timeline().is_lost_to_fork()) last_step(*held);
            held.reset();
          }};
}

}  // namespace

std::uint64_t DeviceArray::bytes() const { return byte_size(type, shape); }

OpenDevice::OpenDevice(std::shared_ptr<const Session> session, int ordinal)
    : session_(std::move(session)), ordinal_(ordinal) {
  for (const Tier& tier : session_->tiers) {
    const bool shares_memory = drivers_.emplace_back(tier.plugin.open_device(ordinal)).info().host_memory;
    schedule_drain(tier.plugin.instance().table, After::opening_a_device);
    if (session_->tiers.size() > 1 && !shares_memory) {
      throw Error(fmt::format("the plugin '{}' has memory of its own, so it cannot be a tier", tier.plugin.name()));
    }
  }
  if (!uses_host_memory()) pool_ = std::make_shared<MemoryPool>(driver(), ordinal);
}

std::string OpenDevice::description() const {
  return fmt::format("device {} of {} ({})", ordinal_, session_->name, driver().info().name);
}

backends::Memory OpenDevice::allocate_or_reclaim(std::uint64_t bytes) const {
  const auto attempt = [&] { return pool_ ? pool_->allocate(bytes) : driver().allocate(bytes); };
  try {
    return attempt();
  } catch (const Error&) {
    // A native queue holds the buffers of its commands until someone sees that they are finished.
    for (const std::shared_ptr<Stream>& stream : streams()) stream->timeline().finish_issued();
    return attempt();
  }
}

std::shared_ptr<Storage> OpenDevice::allocate(std::uint64_t bytes, const Purpose& purpose) const {
  backends::Memory memory;
  try {
    memory = allocate_or_reclaim(bytes);
    if (!uses_host_memory()) driver().zero(nullptr, {memory.get(), 0}, bytes);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot allocate {} for {} on {}, where this backend holds {}: {}", describe_bytes(bytes),
                            purpose(), description(), describe_bytes(memory_in_use()), error.what()));
  }
  *in_use_ += bytes;
  const backends::Memory counted(memory.get(), [held = memory, in_use = in_use_, bytes](void*) mutable {
    held.reset();
    *in_use -= bytes;
  });
  return std::make_shared<Storage>(Storage{counted, bytes});
}

DeviceArray OpenDevice::allocate(DType type, Shape shape, std::string_view name) {
  std::shared_ptr<Storage> storage =
      allocate(byte_size(type, shape), [&] { return describe_named(name, type, shape); });
  return {shared_from_this(), type, std::move(shape), std::move(storage)};
}

std::shared_ptr<Storage> OpenDevice::shared_storage(const Origin& origin,
                                                    const std::function<std::shared_ptr<Storage>()>& make) {
  // Held until any upload is submitted, so that whoever finds the copy is ordered after it.
  const std::lock_guard lock(shared_mutex_);
  if (const auto found = shared_.find(origin); found != shared_.end()) {
    if (std::shared_ptr<Storage> alive = found->second.lock()) return alive;
  }
  std::shared_ptr<Storage> made = make();
  const ForkDelay delay;
  std::erase_if(shared_, [](const auto& entry) { return entry.second.expired(); });
  shared_[origin] = made;
  return made;
}

std::shared_ptr<Stream> OpenDevice::make_stream(std::string name) {
  const std::uint64_t number = streams_made_++;
  if (name.empty()) name = fmt::format("stream {}", number);
  auto stream =
      std::make_shared<Stream>(shared_from_this(), session_->scheduler, name, Track(session_->recorder, name));
  streams_.add(stream);
  if (stream->timeline().has_queue()) drain_at_exit(stream);
  // Its destructor waits too, but runs later if another thread is going through `streams()`.
  return ending_with(std::move(stream), [](const Stream& dropped) {
    if (!Timeline::is_issuing()) dropped.timeline().finish(dropped.submitted());
  });
}

std::shared_ptr<Stream> OpenDevice::make_waiting_stream() {
  auto stream = std::make_shared<Stream>(shared_from_this(), scheduler_named("sync"), "transfer",
                                         Track::of_this_thread(session_->recorder));
  // The caller has been told of any failure, and no one else could clear it.
  return ending_with(std::move(stream), [](const Stream& used) { used.timeline().clear_failure(used.submitted()); });
}

void OpenDevice::await() const {
  std::exception_ptr first;
  for (const std::shared_ptr<Stream>& stream : streams()) {
    try {
      stream->await();
    } catch (...) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace arrayjit::runtime
