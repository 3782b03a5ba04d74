#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "arrayjit/runtime.hpp"
#include "runtime/streams/timeline.hpp"

namespace arrayjit::runtime {

struct Event {
  Ticket ticket;
  std::shared_ptr<const Clock::time_point> time;
};

/// Which array a merge buffer holds, or a routine expects there.
struct MergedArray {
  std::string name;
  DType type;
  Shape shape;

  bool operator==(const MergedArray&) const = default;
};

/// The submitting side of a stream. Any thread may use it. The public functions are mostly those of `arrayjit::Stream`.
class Stream {
public:
  Stream(std::shared_ptr<OpenDevice> device, const SchedulerKind& scheduler, std::string name, Track track);

  const std::shared_ptr<OpenDevice>& device() const { return next_.timeline->device(); }
  Timeline& timeline() const { return *next_.timeline; }

  /// Gives the command's number. Throws the stream's failure, which may be this command's own.
  std::uint64_t submit(Command command);
  /// `expected` is what the routine reads from the merge buffer, if anything.
  void run(std::shared_ptr<const LaunchList> list, std::span<const std::int64_t> scalars, const std::string& routine,
           const std::optional<MergedArray>& expected);

  Event all_work();
  void will_wait_for(const Event& event);
  void await() const;
  /// Once the backend is closed: waits for all that got in before, and throws no failure.
  void finish_closing();
  std::uint64_t submitted() const { return submitted_; }
  bool is_idle() const { return timeline().is_finished(submitted_); }
  void clear_error();

  /// Gives `copy` storage of the stream's own to go to, which then is the merge buffer.
  void merge_by_copy(MergedArray array, Merge how, CopyCommand copy);
  void merge_in_place(MergedArray array, const std::shared_ptr<Storage>& source);

  /// Memory that all of the stream's routines share, since they run one at a time.
  std::shared_ptr<Storage> workspace(std::uint64_t bytes, const Purpose& purpose);

  std::optional<int> completion_descriptor() const { return scheduler_->completion_descriptor(); }
  std::string debug_info();

private:
  struct MergeBuffer {
    MergedArray array;
    std::shared_ptr<Snapshot> snapshot;
    Merge how;
  };

  struct Submitting {
    std::unique_lock<Mutex> lock;
    std::optional<ForkDelay> delay;
  };

  Submitting lock_for_submitting();
  void throw_any_failure() const;
  // These need that lock.
  std::uint64_t enqueue(Command command, std::span<const std::int64_t> scalars = {}, const Snapshot* merged = nullptr);
  void copy_on_write(const std::shared_ptr<Storage>& shared, const std::shared_ptr<Snapshot>& snapshot);

  std::atomic<std::uint64_t> submitted_ = 0;
  Mutex mutex_;  ///< Held from a command's admission until its scheduler has it. Guards the four below.
  Ticket next_;
  Task task_;
  std::optional<MergeBuffer> merge_buffer_;
  std::shared_ptr<Storage> merge_storage_;

  Mutex workspace_mutex_;
  std::shared_ptr<Storage> workspace_;

  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace arrayjit::runtime
