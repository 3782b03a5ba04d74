#pragma once

#include "runtime/streams/command.hpp"
#include "runtime/streams/memory_pool.hpp"
#include "runtime/streams/trace.hpp"
#include "runtime/threads/exit.hpp"

namespace arrayjit::runtime {

/// A trace shows how long the device took, not how long queueing did.
inline void settle(const backends::Queue* queue, const Track& track) {
  if (queue != nullptr && track.is_recorded()) queue->record().wait();
}

/// Hands the launches of one run to a plugin, on its queue if there is one.
class ListDevice final : public compiler::Runner::Device {
public:
  ListDevice(const LaunchList& list, const backends::PluginDevice& driver, const backends::Queue* queue,
             const Track& track)
      : list_(list), driver_(driver), queue_(queue), track_(track) {}

  void launch(std::size_t position, std::span<const aj_buffer> buffers,
              std::span<const std::int64_t> scalars) override {
    const auto& [image, kernel, label] = list_.launches[position];
    const compiler::Launch& sizes = list_.routine->launches[position];
    const Span span(track_, "kernel", label);
    if (image) image->launch(queue_, kernel, buffers, scalars, sizes.groups, sizes.rounds);
    if (sizes.product) {
      making_room([&] { list_.driver->multiply(queue_, sizes.product->sizes, buffers); });
      schedule_drain(list_.driver->handle().table, After::multiplying);
    }
    settle(queue_, track_);
  }

  bool has_queue() const override { return queue_ != nullptr; }

  void wait() override {
    if (queue_ != nullptr) queue_->record().wait();
  }

  void read(aj_buffer from, void* to, std::uint64_t bytes) override {
    wait();
    driver_.copy(nullptr, AJ_COPY_TO_HOST, {to, 0}, from, bytes);
  }

private:
  const LaunchList& list_;
  const backends::PluginDevice& driver_;
  const backends::Queue* queue_;
  const Track& track_;
};

}  // namespace arrayjit::runtime
