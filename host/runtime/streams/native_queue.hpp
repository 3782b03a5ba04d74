#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/streams/failures.hpp"

namespace arrayjit::runtime {

/// A stream's commands from when they enter the plugin's queue until they are seen to be finished. One thread adds
/// commands, and any may ask after them. What the plugin or a run-time check reports goes to `failures`.
class NativeQueue {
public:
  NativeQueue(backends::PluginDevice driver, backends::Queue queue, Failures& failures);

  /// Calls `enqueue` to put the task's work into the queue as command `number`, and takes the command to keep.
  void add(std::uint64_t number, Task& task, const std::function<void(const backends::Queue&)>& enqueue);
  /// Makes command `number`, which is next, wait on the device for one that `other` has been given. False if only the
  /// host can wait for that.
  bool follow(NativeQueue& other, const Dependency& dependency, std::uint64_t number);

  // Of commands that have been added, or passed over for good.
  void finish(std::uint64_t number);
  bool is_finished(std::uint64_t number);
  bool is_known_finished(std::uint64_t number) const { return number <= finished_; }

  /// Lets go of all that is still held, once the last command is finished.
  void close();
  /// Waits for all that was added, and from then on counts every command as finished.
  void drain_for_exit();

private:
  /// A status as it was after command `first`, and those like it that followed. It is copied on the device, and
  /// read once that is done, since a driver may wait for the whole queue before it copies to the host.
  struct StatusCopy {
    std::uint64_t first;
    std::shared_ptr<const Status> status;
    backends::Memory copy;
  };

  /// Command `number` fails if `source` does, which was not finished when the device was told to wait for it.
  struct DeviceWait {
    std::uint64_t number;
    Ticket source;
  };

  /// A native event, after command `number`.
  struct Mark {
    std::uint64_t number;
    backends::Event event;
    std::vector<StatusCopy> statuses;
    std::vector<DeviceWait> device_waits;
    std::shared_ptr<Clock::time_point> time = {};
  };

  void check(const DeviceWait& wait);

  // These need the lock.
  backends::Memory room_for(const Status& status);
  void read(const StatusCopy& copied);
  Mark& record(std::uint64_t number);
  const Mark& mark_after(std::uint64_t number);
  /// Finds out what has become of the commands up to `number`. It gives up the lock at times.
  void advance(std::uint64_t number, std::unique_lock<std::mutex>& lock, bool waits);
  void retire(std::uint64_t number);
  void read_clock(const Mark& mark);

  backends::PluginDevice driver_;
  backends::Queue queue_;
  Failures& failures_;
  std::atomic<std::uint64_t> finished_ = 0;

  std::mutex mutex_;  ///< Guards adding to the queue, and all below.
  std::uint64_t added_ = 0;
  std::uint64_t last_checked_ = 0;  ///< The last command with run-time checks.
  std::deque<std::pair<std::uint64_t, Command>> held_;
  std::deque<Mark> marks_;
  std::vector<StatusCopy> unread_;
  std::vector<DeviceWait> unmarked_;
  std::multimap<std::uint64_t, backends::Memory> spare_copies_;  ///< By size. Freeing one may wait for the device.
  /// The last timed event to finish, or else the queue's start. The next is timed from it, by the device's clock.
  std::optional<std::pair<backends::Event, Clock::time_point>> anchor_;
};

}  // namespace arrayjit::runtime
