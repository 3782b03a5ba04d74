#include "runtime/streams/stream.hpp"

#include <fmt/core.h>

#include <utility>

#include "arrayjit/error.hpp"
#include "runtime/calls/arguments.hpp"
#include "runtime/streams/ordering.hpp"

namespace arrayjit::runtime {
namespace {

std::string spell(const MergedArray& array) { return describe_named(array.name, array.type, array.shape); }

std::shared_ptr<Storage> at_least(std::shared_ptr<Storage>& kept, std::uint64_t bytes, const OpenDevice& device,
                                  const Purpose& purpose) {
  if (kept && kept->bytes >= bytes) return kept;
  std::shared_ptr<Storage> larger = device.allocate(bytes, purpose);
  const ForkDelay delay;
  kept.swap(larger);
  return kept;
}

}  // namespace

Stream::Stream(std::shared_ptr<OpenDevice> device, const SchedulerKind& scheduler, std::string name, Track track)
    : next_{std::make_shared<Timeline>(std::move(device), scheduler, std::move(name), std::move(track)), 1},
      scheduler_(scheduler.make(next_.timeline)) {}

Stream::Submitting Stream::lock_for_submitting() {
  Timeline::refuse_in_host_task();
  timeline().refuse_if_lost_to_fork();
  std::unique_lock lock(mutex_);
  if (const Session& session = *device()->session(); session.is_closed) {
    throw Error(fmt::format("the backend '{}' was shut down", session.name));
  }
  throw_any_failure();
  return {std::move(lock), timeline().delay_forks()};
}

void Stream::throw_any_failure() const {
  if (const std::exception_ptr error = timeline().failures().current()) std::rethrow_exception(error);
}

std::uint64_t Stream::enqueue(Command command, std::span<const std::int64_t> scalars, const Snapshot* merged) {
  task_.command = std::move(command);
  task_.others_will_wait = false;
  Admission admission = admit(task_, next_, merged);
  while (admission.shared) {
    Command waiting = std::exchange(task_.command, {});
    copy_on_write(admission.shared, admission.snapshot);
    task_.command = std::move(waiting);
    admission = admit(task_, next_, merged);
  }
  task_.scalars.assign(scalars.begin(), scalars.end());
  const std::uint64_t number = next_.number++;
  if (!task_.dependencies.empty()) timeline().refuse_deadlock(task_, number);
  submitted_.store(number, std::memory_order_release);
  scheduler_->submit(task_);
  for (CopyCommand& mirroring : admission.mirrorings) enqueue(std::move(mirroring));
  return number;
}

void Stream::copy_on_write(const std::shared_ptr<Storage>& shared, const std::shared_ptr<Snapshot>& snapshot) {
  if (shared->usage.is_exposed && !device()->uses_host_memory()) {
    throw Error(
        fmt::format("{} cannot write to an array that another stream is about to merge", device()->description()));
  }
  const std::shared_ptr<Storage> copy = device()->allocate(shared->bytes, [] { return "a merge buffer"; });
  enqueue(CopyCommand{AJ_COPY_ON_DEVICE, copy, shared, shared->bytes});
  detach_snapshot(snapshot, copy);
}

std::uint64_t Stream::submit(Command command) {
  const auto lock = lock_for_submitting();
  const std::uint64_t number = enqueue(std::move(command));
  throw_any_failure();
  return number;
}

void Stream::run(std::shared_ptr<const LaunchList> list, std::span<const std::int64_t> scalars,
                 const std::string& routine, const std::optional<MergedArray>& expected) {
  const auto lock = lock_for_submitting();
  if (expected && (!merge_buffer_ || merge_buffer_->array != *expected)) {
    throw Error(fmt::format("the routine '{}' expects {} in the merge buffer of '{}', which {}", routine,
                            spell(*expected), timeline().name(),
                            merge_buffer_ ? "holds " + spell(merge_buffer_->array) : "is empty"));
  }
  if (const backends::Log& log = device()->session()->log; log.threshold == LogLevel::debug) {
    log(LogLevel::debug, fmt::format("{}: run {}", timeline().name(), routine));
  }
  enqueue(RunCommand{std::move(list)}, scalars, expected ? merge_buffer_->snapshot.get() : nullptr);
  if (expected && merge_buffer_->how == Merge::streaming) merge_buffer_.reset();
  throw_any_failure();
}

Event Stream::all_work() {
  const auto time = std::make_shared<Clock::time_point>();
  const auto lock = lock_for_submitting();
  return {{next_.timeline, enqueue(MarkCommand{time})}, time};
}

void Stream::will_wait_for(const Event& event) {
  const auto lock = lock_for_submitting();
  if (event.ticket.timeline == next_.timeline) return;
  task_.dependencies.push_back({event.ticket, true});
  enqueue({});
  throw_any_failure();
}

void Stream::await() const {
  const std::uint64_t last = submitted_;
  timeline().wait(last, !timeline().is_cleared(last));
}

void Stream::finish_closing() {
  if (timeline().is_lost_to_fork()) return;
  { const std::lock_guard no_one_is_submitting(mutex_); }
  timeline().wait(submitted_, false);
}

void Stream::clear_error() {
  Timeline::refuse_in_host_task();
  timeline().refuse_if_lost_to_fork();
  const std::lock_guard lock(mutex_);
  timeline().wait(submitted_, false);
  timeline().clear_failure(submitted_);
}

void Stream::merge_by_copy(MergedArray array, Merge how, CopyCommand copy) {
  const auto lock = lock_for_submitting();
  copy.to = at_least(merge_storage_, copy.bytes, *device(), [] { return "a merge buffer"; });
  enqueue(std::move(copy));
  merge_buffer_ = {std::move(array), std::make_shared<Snapshot>(Snapshot{merge_storage_}), how};
  throw_any_failure();
}

void Stream::merge_in_place(MergedArray array, const std::shared_ptr<Storage>& source) {
  const auto lock = lock_for_submitting();
  merge_buffer_ = {std::move(array), take_snapshot(source), Merge::streaming};
}

std::shared_ptr<Storage> Stream::workspace(std::uint64_t bytes, const Purpose& purpose) {
  const std::lock_guard lock(workspace_mutex_);
  return at_least(workspace_, bytes, *device(), purpose);
}

std::string Stream::debug_info() {
  const std::uint64_t issued = timeline().issued().value();
  std::string text =
      fmt::format("stream '{}' of {}: {} commands submitted, {} issued{}", timeline().name(), device()->session()->name,
                  submitted_.load(), issued, timeline().has_queue() ? " into a native queue" : "");
  // Whoever holds the lock may be stuck, and that is when this is wanted most.
  if (std::unique_lock lock(mutex_, std::defer_lock); !Timeline::is_issuing() && lock.try_lock() && merge_buffer_) {
    text += "; the merge buffer holds " + spell(merge_buffer_->array);
  }
  if (const std::exception_ptr error = timeline().failures().current()) text += "; failed: " + message_of(error);
  return text;
}

}  // namespace arrayjit::runtime
