#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/failures.hpp"

namespace arrayjit::runtime {

/// A stream's commands from when they enter the plugin's queue until they are seen to be finished. One thread adds
/// commands, and any may ask after them. What the plugin or a run-time check reports goes to `failures`.
class NativeQueue {
public:
  NativeQueue(backends::Device driver, backends::Queue queue, Failures& failures)
      : driver_(std::move(driver)), queue_(std::move(queue)), failures_(failures) {}

  /// Calls `enqueue` to put the task's work into the queue as command `number`, and takes the command to keep.
  void add(std::uint64_t number, Task& task, const std::function<void(const backends::Queue&)>& enqueue);
  /// Makes what is added from now on wait, on the device, for a command that `other` has been given. False if only the
  /// host can wait for that.
  bool follow(NativeQueue& other, std::uint64_t number);

  // Of commands that have been added, or passed over for good.
  void finish(std::uint64_t number);
  bool is_finished(std::uint64_t number);
  bool is_known_finished(std::uint64_t number) const { return number <= finished_; }

private:
  /// A status as it was after command `first`, and those like it that followed.
  struct Reading {
    std::uint64_t first;
    std::shared_ptr<const Status> status;
    std::vector<std::uint64_t> words = {};
  };

  /// A native event, after command `number`.
  struct Mark {
    std::uint64_t number;
    backends::Event event;
    std::vector<Reading> readings;
    std::shared_ptr<Clock::time_point> time = {};
  };

  // These need the lock.
  Mark& record(std::uint64_t number);
  backends::Event event_after(std::uint64_t number);
  void retire(std::uint64_t number);
  void read_clock(const Mark& mark);

  /// Runs `body`. If the plugin fails, it will tell no more of commands up to `number`, which all count as failed.
  void or_give_up(std::uint64_t number, const std::function<void()>& body);

  backends::Device driver_;
  backends::Queue queue_;
  Failures& failures_;
  std::atomic<std::uint64_t> finished_ = 0;

  std::mutex mutex_;  ///< Guards adding to the queue, and all below.
  std::uint64_t added_ = 0;
  std::uint64_t last_checked_ = 0;  ///< The last command with run-time checks.
  std::deque<std::pair<std::uint64_t, Command>> held_;
  std::deque<Mark> marks_;
  std::vector<Reading> unread_;
  /// The last timed event to finish. The next is timed from it, by the device's clock.
  std::optional<std::pair<backends::Event, Clock::time_point>> anchor_;
};

}  // namespace arrayjit::runtime
