#pragma once

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "hardware.hpp"
#include "sdk/table.hpp"

namespace arrayjit::opencl {

/// The end of a command that has been flushed to its device.
class Event : public aj_event {
public:
  Event(const Hardware& hardware, cl_event event)
      : hardware_(hardware), event_(event, hardware.cl.ReleaseEvent.unchecked) {}

  /// These two throw if the command has failed, or for a marker, one of those that it answers for.
  void wait() const override;
  bool is_done() const override;
  double seconds_until(const aj_event& last) const override;

private:
  friend class Queue;
  cl_int status() const;

  const Hardware& hardware_;
  Owned<cl_event> event_;
  std::vector<Event> watched_;
};

/// A command queue that runs in order. Any thread may add to it.
class Queue : public aj_queue {
public:
  explicit Queue(const Hardware& hardware);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  Event copy(aj_copy_kind kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) const;
  Event zero(aj_buffer to, std::uint64_t bytes) const;
  Event run(cl_kernel kernel, std::size_t groups, std::size_t workgroup) const;
  /// Has the device make room for the memory now. Drivers otherwise wait for its first use, and fail there.
  Event reserve(cl_mem memory) const;

  std::unique_ptr<aj_event> record() override;
  void after(const aj_event& event) override;

  /// Has `add` put a command in `chosen`. If that is null, the command goes in this queue, and is waited for.
  template <typename Add>
  void enqueue(aj_queue* chosen, const Add& add) const {
    if (chosen == nullptr) return add(*this).wait();
    auto& queue = static_cast<Queue&>(*chosen);
    queue.watch(add(queue));
  }

private:
  /// Has the next marker answer for a command that nobody waits for. AMD's driver reports a failure only on the
  /// command's own event, and later commands succeed.
  void watch(Event command);

  /// Adds a command, and flushes it: until then it need not start, and no other queue may wait for it.
  template <typename Function, typename... Arguments>
  Event submit(const Call<Function>& enqueue, Arguments... arguments) const {
    cl_event raw = nullptr;
    enqueue(queue_.get(), arguments..., 0, nullptr, &raw);
    Event event(hardware_, raw);
    cl_.Flush(queue_.get());
    return event;
  }

  const Hardware& hardware_;
  const Api& cl_;
  Owned<cl_command_queue> queue_;
  std::deque<Event> watched_;
};

}  // namespace arrayjit::opencl
