#include "runtime/streams/native_queue.hpp"

#include <algorithm>
#include <limits>

#include "arrayjit/error.hpp"
#include "runtime/streams/memory_pool.hpp"
#include "runtime/streams/timeline.hpp"

namespace arrayjit::runtime {
namespace {

/// A full queue waits for its oldest event, so this is how much of it drains at a time.
constexpr std::uint64_t commands_per_mark = queue_capacity / 4;

}  // namespace

NativeQueue::NativeQueue(backends::PluginDevice driver, backends::Queue queue, Failures& failures)
    : driver_(std::move(driver)),
      queue_(std::move(queue)),
      failures_(failures),
      anchor_(std::pair{queue_.record(), Clock::now()}) {}

void NativeQueue::add(std::uint64_t number, Task& task, const std::function<void(const backends::Queue&)>& enqueue) {
  if (number > queue_capacity) finish(number - queue_capacity);

  const std::lock_guard lock(mutex_);
  if (is_exiting()) throw Error("the process is exiting");
  added_ = number;
  // Kept first, since a routine that fails at its second launch has already queued its first.
  held_.emplace_back(number, task.command);
  const auto* run = std::get_if<RunCommand>(&task.command);
  if (run != nullptr && run->list->status) {
    const auto is_same = [&](const StatusCopy& copied) { return copied.status == run->list->status; };
    if (std::none_of(unread_.begin(), unread_.end(), is_same))
      unread_.push_back({number, run->list->status, room_for(*run->list->status)});
    last_checked_ = number;
  }
  enqueue(queue_);

  if (const auto* mark = std::get_if<MarkCommand>(&task.command)) {
    record(number).time = mark->time;
  } else if (task.others_will_wait || number % commands_per_mark == 0) {
    record(number);
  }
}

backends::Memory NativeQueue::room_for(const Status& status) {
  const auto spare = spare_copies_.extract(status.words->bytes);
  return spare ? spare.mapped() : making_room([&] { return driver_.allocate(status.words->bytes); });
}

void NativeQueue::read(const StatusCopy& copied) {
  const std::uint64_t bytes = copied.status->words->bytes;
  std::vector<std::uint64_t> words(bytes / sizeof(std::uint64_t));
  driver_.copy(nullptr, AJ_COPY_TO_HOST, {words.data(), 0}, {copied.copy.get(), 0}, bytes);
  failures_.add_check(copied.first, copied.status, words);
  spare_copies_.emplace(bytes, copied.copy);
}

NativeQueue::Mark& NativeQueue::record(std::uint64_t number) {
  for (const StatusCopy& copied : unread_) {
    const Storage& words = *copied.status->words;
    driver_.copy(&queue_, AJ_COPY_ON_DEVICE, {copied.copy.get(), 0}, words.at(), words.bytes);
  }
  backends::Event event = queue_.record();
  return marks_.emplace_back(Mark{number, std::move(event), std::exchange(unread_, {}), std::exchange(unmarked_, {})});
}

const NativeQueue::Mark& NativeQueue::mark_after(std::uint64_t number) {
  const auto mark =
      std::partition_point(marks_.begin(), marks_.end(), [&](const Mark& m) { return m.number < number; });
  return mark != marks_.end() ? *mark : record(std::max(number, added_));
}

bool NativeQueue::follow(NativeQueue& other, const Dependency& dependency, std::uint64_t number) {
  std::unique_lock others(other.mutex_);
  if (other.is_known_finished(dependency.ticket.number)) return true;
  // Whether a check has failed is known only to the host.
  if (!other.is_known_finished(other.last_checked_)) return false;
  const backends::Event event = other.mark_after(dependency.ticket.number).event;
  others.unlock();
  const std::lock_guard lock(mutex_);
  queue_.after(event);
  if (dependency.must_succeed) unmarked_.push_back({number, dependency.ticket});
  return true;
}

void NativeQueue::check(const DeviceWait& wait) {
  const auto& [timeline, number] = wait.source;
  timeline->finish(number);
  if (std::exception_ptr error = timeline->failures().at(number)) failures_.add(wait.number, std::move(error));
}

void NativeQueue::finish(std::uint64_t number) {
  if (is_known_finished(number)) return;
  std::unique_lock lock(mutex_);
  advance(number, lock, true);
}

bool NativeQueue::is_finished(std::uint64_t number) {
  // Whoever has the lock may be in a call to the plugin that waits for the device.
  if (std::unique_lock lock(mutex_, std::try_to_lock); lock) advance(number, lock, false);
  return is_known_finished(number);
}

/// Takes the marks in turn, since a plugin may report a failure only through the first event after it.
void NativeQueue::advance(std::uint64_t number, std::unique_lock<std::mutex>& lock, bool waits) {
  while (!is_known_finished(number)) {
    std::uint64_t reached = number;
    try {
      mark_after(number);
      const Mark& next = mark_after(finished_ + 1);
      const backends::Event event = next.event;
      const std::vector<DeviceWait> device_waits = next.device_waits;
      reached = next.number;
      if (!waits && !event.is_done()) return;
      lock.unlock();
      event.wait();
      for (const DeviceWait& wait : device_waits) check(wait);
      lock.lock();
      retire(reached);
    } catch (const std::exception&) {
      if (!lock) lock.lock();
      if (is_known_finished(reached)) continue;
      failures_.add(finished_ + 1, std::current_exception());
      // What these commands hold is kept until a later event is done, since the device may still be using it.
      finished_ = reached;
    }
  }
}

/// Lets go of all up to the mark after command `number`, which is done.
void NativeQueue::retire(std::uint64_t number) {
  if (is_known_finished(number)) return;
  while (marks_.front().number < number) marks_.pop_front();  // These failed.
  const Mark& mark = marks_.front();
  for (const StatusCopy& copied : mark.statuses) read(copied);
  if (mark.time) read_clock(mark);
  marks_.pop_front();
  while (!held_.empty() && held_.front().first <= number) held_.pop_front();
  finished_ = number;
}

void NativeQueue::read_clock(const Mark& mark) {
  const std::optional<double> seconds = anchor_ ? anchor_->first.seconds_until(mark.event) : std::nullopt;
  *mark.time =
      seconds ? anchor_->second + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(*seconds))
              : Clock::now();
  anchor_.emplace(mark.event, *mark.time);
}

void NativeQueue::close() {
  std::unique_lock lock(mutex_);
  // A failure leaves commands here. They get one more event, and then must go, since their storage holds this queue.
  if (!held_.empty()) advance(finished_ + 1, lock, true);
  held_.clear();
  marks_.clear();
  unread_.clear();
  unmarked_.clear();
  spare_copies_.clear();
  anchor_.reset();
}

void NativeQueue::drain_for_exit() {
  std::unique_lock lock(mutex_);
  advance(added_, lock, true);
  finished_ = std::numeric_limits<std::uint64_t>::max();
}

}  // namespace arrayjit::runtime
