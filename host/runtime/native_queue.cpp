#include "runtime/native_queue.hpp"

#include <algorithm>

#include "runtime/scheduler.hpp"

namespace arrayjit::runtime {
namespace {

/// A full queue waits for its oldest event, so this is how much of it drains at a time.
constexpr std::uint64_t commands_per_mark = queue_capacity / 4;

}  // namespace

void NativeQueue::add(std::uint64_t number, Task& task, const std::function<void(const backends::Queue&)>& enqueue) {
  if (number > queue_capacity && !is_known_finished(number - queue_capacity)) finish(number - queue_capacity);

  const std::lock_guard lock(mutex_);
  added_ = number;
  // Kept first, since a routine that fails at its second launch has already queued its first.
  held_.emplace_back(number, task.command);
  const auto* run = std::get_if<RunCommand>(&task.command);
  if (run != nullptr && run->list->status) {
    const auto is_same = [&](const Reading& reading) { return reading.status == run->list->status; };
    if (std::none_of(unread_.begin(), unread_.end(), is_same)) unread_.push_back({number, run->list->status});
    last_checked_ = number;
  }
  enqueue(queue_);

  if (const auto* mark = std::get_if<MarkCommand>(&task.command)) {
    record(number).time = mark->time;
  } else if (task.others_will_wait || number % commands_per_mark == 0) {
    record(number);
  }
}

NativeQueue::Mark& NativeQueue::record(std::uint64_t number) {
  for (Reading& reading : unread_) {
    const Storage& words = *reading.status->words;
    reading.words.resize(words.bytes / sizeof(std::uint64_t));
    driver_.copy(&queue_, AJ_COPY_TO_HOST, {reading.words.data(), 0}, words.at(), words.bytes);
  }
  backends::Event event = queue_.record();
  return marks_.emplace_back(Mark{number, std::move(event), std::exchange(unread_, {})});
}

backends::Event NativeQueue::event_after(std::uint64_t number) {
  const auto mark =
      std::partition_point(marks_.begin(), marks_.end(), [&](const Mark& m) { return m.number < number; });
  return mark != marks_.end() ? mark->event : record(std::max(number, added_)).event;
}

bool NativeQueue::follow(NativeQueue& other, std::uint64_t number) {
  std::unique_lock others(other.mutex_);
  if (other.is_known_finished(number)) return true;
  // Whether a check has failed is known only to the host.
  if (!other.is_known_finished(other.last_checked_)) return false;
  const backends::Event event = other.event_after(number);
  others.unlock();
  const std::lock_guard lock(mutex_);
  queue_.after(event);
  return true;
}

void NativeQueue::finish(std::uint64_t number) {
  or_give_up(number, [&] {
    std::unique_lock lock(mutex_);
    if (is_known_finished(number)) return;
    const backends::Event event = event_after(number);
    lock.unlock();
    event.wait();
    lock.lock();
    retire(number);
  });
}

bool NativeQueue::is_finished(std::uint64_t number) {
  or_give_up(number, [&] {
    const std::lock_guard lock(mutex_);
    if (!is_known_finished(number) && event_after(number).is_done()) retire(number);
  });
  return is_known_finished(number);
}

/// Lets go of all up to the first mark that covers `number`, which is done.
void NativeQueue::retire(std::uint64_t number) {
  while (!is_known_finished(number)) {
    const Mark& mark = marks_.front();
    for (const Reading& reading : mark.readings) failures_.add_check(reading.first, reading.status, reading.words);
    if (mark.time) read_clock(mark);
    while (!held_.empty() && held_.front().first <= mark.number) held_.pop_front();
    finished_ = std::max(finished_.load(), mark.number);
    marks_.pop_front();
  }
}

void NativeQueue::read_clock(const Mark& mark) {
  const std::optional<double> seconds = anchor_ ? anchor_->first.seconds_until(mark.event) : std::nullopt;
  *mark.time =
      seconds ? anchor_->second + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(*seconds))
              : Clock::now();
  anchor_.emplace(mark.event, *mark.time);
}

void NativeQueue::or_give_up(std::uint64_t number, const std::function<void()>& body) {
  try {
    body();
  } catch (const std::exception&) {
    const std::lock_guard lock(mutex_);
    if (is_known_finished(number)) return;
    failures_.add(finished_ + 1, std::current_exception());
    // What they hold is kept until a later event is done, since the device may still be using it.
    finished_ = number;
  }
}

}  // namespace arrayjit::runtime
