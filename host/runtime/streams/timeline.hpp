#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/streams/device.hpp"
#include "runtime/streams/native_queue.hpp"
#include "runtime/threads/counter.hpp"
#include "runtime/threads/exit.hpp"

namespace arrayjit::runtime {

/// The progress of one stream, which outlives the stream for as long as tickets point into it.
///
/// A command is *issued* when it has been handed to the plugin, or passed over after a failure. With no native queue it
/// is then *finished* too. A scheduler only decides which thread calls `issue`; all else may be called by any.
class Timeline {
public:
  Timeline(std::shared_ptr<OpenDevice> device, const SchedulerKind& scheduler, std::string name, Track track);

  const std::shared_ptr<OpenDevice>& device() const { return device_; }
  const std::string& name() const { return name_; }
  bool has_queue() const { return queue_.has_value(); }
  bool has_driver() const { return backends::has_driver(*device_->driver().handle().table); }
  Counter& issued() { return issued_; }
  const Failures& failures() const { return failures_; }

  /// Issues the next command after its dependencies, and leaves `task` empty.
  void issue(Task& task) noexcept;

  /// Gives up early, if `must_succeed`, once the command is known to fail. If this thread is interrupted meanwhile, the
  /// stream fails, and stops its kernel.
  void wait_until_issued(std::uint64_t number, bool must_succeed = false);
  /// Waits until a command is finished, whatever has failed.
  void finish(std::uint64_t number);
  /// For a caller: waits until a command is finished or known to fail, and throws its failure if `must_succeed`.
  void wait(std::uint64_t number, bool must_succeed = true);
  bool is_finished(std::uint64_t number);
  /// Waits for what the plugin has been given, and so for no host task.
  void finish_issued();
  /// Waits for the native queue, which from then on makes no call to the plugin.
  void drain_for_exit();
  /// Comes after the last command is issued. Waits for it, and logs a failure that no one has been told of.
  void close();

  // These ask no plugin and take no time, so they may say no to what is already true.
  bool is_known_finished(std::uint64_t number) const;
  bool has_succeeded(std::uint64_t number) const {
    return is_known_finished(number) && !failures_.is_failing_at(number);
  }
  bool is_cleared(std::uint64_t number) const { return failures_.is_cleared(number); }

  /// `last` is the last command submitted, and is finished.
  void clear_failure(std::uint64_t last);

  /// Whether this process is the child of a fork that left behind the stream's worker or driver, or the thread that
  /// was issuing a command.
  bool is_lost_to_fork() const {
    return generation_ != fork_generation() &&
           (!survives_forks() || (issuing_in_ != 0 && issuing_in_ != fork_generation()));
  }
  /// For a change to a stream that the child of a fork could go on with.
  std::optional<ForkDelay> delay_forks() const;
  void refuse_if_lost_to_fork() const;

  /// Whether the calling thread is inside `issue`, and so in a host task, where waiting for a stream could deadlock.
  static bool is_issuing();
  static void refuse_in_host_task();
  /// Fails the command if it depends on a kernel that is paused for this thread to run a signal's handler.
  void refuse_deadlock(Task& task, std::uint64_t number);
  // Counts over the whole process.
  static std::uint64_t host_tasks_begun();
  static std::uint64_t host_tasks_ended();

private:
  bool survives_forks() const { return !has_worker_ && !has_driver(); }
  void follow_and_run(Task& task, std::uint64_t number);
  void follow(const Dependency& dependency, std::uint64_t number);
  void run(Task& task, std::uint64_t number);
  void hand_over(const Task& task, const backends::Queue* queue);
  void read_status(const std::shared_ptr<const Status>& status, std::uint64_t number);

  Counter issued_;
  std::shared_ptr<OpenDevice> device_;
  std::string name_;
  Track track_;
  bool has_worker_;
  unsigned generation_ = fork_generation();
  std::atomic<unsigned> issuing_in_ = 0;  ///< The generation, while a command is being issued.
  std::atomic<bool> is_interrupted_ = false;
  compiler::Runner runner_;
  std::vector<std::uint64_t> status_copy_;
  Failures failures_{issued_};
  std::optional<NativeQueue> queue_;
};

}  // namespace arrayjit::runtime
