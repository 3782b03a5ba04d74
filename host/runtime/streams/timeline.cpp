#include "runtime/streams/timeline.hpp"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "arrayjit/error.hpp"
#include "runtime/streams/list_device.hpp"

namespace arrayjit::runtime {
namespace {

thread_local bool thread_is_issuing = false;
thread_local const Timeline* pausable_timeline = nullptr;

/// While it lives, the thread may run a signal's handler, which unlike a host task may call the library.
class Pausable {
public:
  explicit Pausable(const Timeline& timeline) : outer_(std::exchange(pausable_timeline, &timeline)) {
    thread_is_issuing = false;
  }
  Pausable(const Pausable&) = delete;
  ~Pausable() {
    thread_is_issuing = true;
    pausable_timeline = outer_;
  }

private:
  const Timeline* outer_;
};

/// In operations or bytes: a few milliseconds.
constexpr double most_brief_work = 1e7;

/// Whether a fork may as well wait for it, and so leave the stream usable in the child.
bool is_brief(const Task& task) {
  if (!task.dependencies.empty() || std::holds_alternative<HostCommand>(task.command)) return false;
  if (const auto* run = std::get_if<RunCommand>(&task.command)) return run->list->routine->work <= most_brief_work;
  if (const auto* copy = std::get_if<CopyCommand>(&task.command))
    return static_cast<double>(copy->bytes) <= most_brief_work;
  return !std::holds_alternative<CustomCommand>(task.command);
}

/// Relaxed, or they would order host tasks that nothing else does, and hide races.
struct CountedHostTask {
  CountedHostTask() { begun.fetch_add(1, std::memory_order_relaxed); }
  ~CountedHostTask() { ended.fetch_add(1, std::memory_order_relaxed); }

  static inline std::atomic<std::uint64_t> begun = 0;
  static inline std::atomic<std::uint64_t> ended = 0;
};

std::string_view label_of(const CopyCommand& copy) {
  if (copy.peer) return "from peer";
  if (copy.kind == AJ_COPY_ON_DEVICE) return "on device";
  return copy.kind == AJ_COPY_TO_HOST ? "to host" : "to device";
}

}  // namespace

Timeline::Timeline(std::shared_ptr<OpenDevice> device, const SchedulerKind& scheduler, std::string name, Track track)
    : device_(std::move(device)), name_(std::move(name)), track_(std::move(track)), has_worker_(scheduler.has_worker) {
  backends::refuse_if_abandoned(*device_->driver().handle().table);
  // Tiers would each have a queue of their own, with no order between them.
  if (!scheduler.uses_queue || device_->session()->tiers.size() > 1) return;
  if (auto queue = device_->driver().make_queue()) queue_.emplace(device_->driver(), std::move(*queue), failures_);
}

bool Timeline::is_issuing() { return thread_is_issuing; }

std::uint64_t Timeline::host_tasks_begun() { return CountedHostTask::begun; }
std::uint64_t Timeline::host_tasks_ended() { return CountedHostTask::ended; }

void Timeline::refuse_in_host_task() {
  if (thread_is_issuing) throw Error("a host task cannot submit to a stream, or wait for one");
}

void Timeline::refuse_deadlock(Task& task, std::uint64_t number) {
  const auto is_paused = [](const Dependency& on) { return on.ticket.timeline.get() == pausable_timeline; };
  if (std::erase_if(task.dependencies, is_paused) == 0) return;
  failures_.add(number, std::make_exception_ptr(
                            Error("a signal's handler cannot use an array that the routine it interrupted is using")));
}

void Timeline::issue(Task& task) noexcept {
  const std::uint64_t number = issued_.value() + 1;
  thread_is_issuing = true;
  issuing_in_.store(fork_generation(), std::memory_order_relaxed);
  if (has_worker_) {
    const internal::Interruption by_a_waiter([this] { return is_interrupted_ && failures_.is_failing(); });
    follow_and_run(task, number);
  } else if (is_brief(task)) {
    follow_and_run(task, number);
  } else {
    const ForkDelay::Lifted lifted;
    follow_and_run(task, number);
  }
  task.command = {};
  task.dependencies.clear();
  issuing_in_.store(0, std::memory_order_relaxed);
  thread_is_issuing = false;
  issued_.raise_to(number);
}

void Timeline::follow_and_run(Task& task, std::uint64_t number) {
  // Even a command that is passed over waits, since later ones count on it to have come after these.
  for (const Dependency& dependency : task.dependencies) follow(dependency, number);
  try {
    if (!failures_.is_failing()) run(task, number);
  } catch (...) {
    failures_.add(number, std::current_exception());
  }
}

void Timeline::follow(const Dependency& dependency, std::uint64_t number) {
  Timeline& other = *dependency.ticket.timeline;
  const std::uint64_t wanted = dependency.ticket.number;
  if (!dependency.must_succeed && other.is_lost_to_fork()) return;  // It will never touch this process's memory again.
  const Span span(track_, "wait", other.name_);
  try {
    if (!other.is_known_finished(wanted)) other.refuse_if_lost_to_fork();
    const Pausable pausable(*this);
    other.wait_until_issued(wanted);
    const bool device_waits =
        queue_ && other.queue_ && device_ == other.device_ && queue_->follow(*other.queue_, dependency, number);
    if (!device_waits) other.finish(wanted);
    internal::Interruption::check();
  } catch (...) {
    failures_.add(number, std::current_exception());
  }
  if (!dependency.must_succeed) return;
  if (std::exception_ptr error = other.failures_.at(wanted)) failures_.add(number, std::move(error));
}

void Timeline::run(Task& task, std::uint64_t number) {
  const auto* host = std::get_if<HostCommand>(&task.command);
  if (host != nullptr && queue_) queue_->finish(number);
  std::optional<ExitDelay> delay;
  if (has_worker_) delay.emplace();
  if (host != nullptr) {
    // It must not start during `exit`, but `exit` cannot wait for it: it may be the one that calls that.
    delay.reset();
    const Span span(track_, "host", "host task");
    const CountedHostTask counted;
    if (!failures_.is_failing()) host->task();
    return;
  }
  if (queue_) {
    queue_->add(number, task, [&](const backends::Queue& queue) { hand_over(task, &queue); });
    return;
  }
  const Pausable pausable(*this);
  hand_over(task, nullptr);
  if (const auto* mark = std::get_if<MarkCommand>(&task.command)) *mark->time = Clock::now();
  if (const auto* run = std::get_if<RunCommand>(&task.command); run != nullptr && run->list->status) {
    read_status(run->list->status, number);
  }
}

void Timeline::hand_over(const Task& task, const backends::Queue* queue) {
  if (const auto* copy = std::get_if<CopyCommand>(&task.command)) {
    const Span span(track_, "copy", label_of(*copy), copy->bytes);
    if (copy->peer) {
      device_->driver().copy_peer(queue, copy->to->at(), *copy->peer, copy->from->at(), copy->bytes);
    } else {
      device_->driver().copy(queue, copy->kind, copy->to->at(), copy->from->at(), copy->bytes);
    }
    settle(queue, track_);
  }
  if (const auto* custom = std::get_if<CustomCommand>(&task.command)) {
    const Span span(track_, "kernel", custom->run->launch.kernel);
    custom->run->image.launch(queue, custom->run->launch);
    settle(queue, track_);
  }
  const auto* run = std::get_if<RunCommand>(&task.command);
  if (run == nullptr) return;
  const LaunchList& list = *run->list;
  runner_.buffers.assign(list.buffers.begin(), list.buffers.end());
  if (list.merge_slot) runner_.buffers[*list.merge_slot] = run->merged->at();
  ListDevice device(list, device_->driver(), queue, track_);
  runner_.run(*list.routine, task.scalars, device);
}

void Timeline::read_status(const std::shared_ptr<const Status>& status, std::uint64_t number) {
  const Storage& words = *status->words;
  status_copy_.resize(words.bytes / sizeof(std::uint64_t));
  device_->driver().copy(nullptr, AJ_COPY_TO_HOST, {status_copy_.data(), 0}, words.at(), words.bytes);
  failures_.add_check(number, status, status_copy_);
}

void Timeline::refuse_if_lost_to_fork() const {
  if (!is_lost_to_fork()) return;
  throw Error(fmt::format("the stream '{}' was {} a fork, and runs only in the parent", name_,
                          survives_forks() ? "in the middle of a long command at" : "made before"));
}

std::optional<ForkDelay> Timeline::delay_forks() const {
  if (!survives_forks()) return std::nullopt;
  return std::optional<ForkDelay>(std::in_place);
}

void Timeline::wait_until_issued(std::uint64_t number, bool must_succeed) {
  issued_.wait_for(number, [&] {
    try {
      if (!is_interrupted_) internal::Interruption::check();
    } catch (const Error&) {
      failures_.add(std::min(number, issued_.value() + 1), std::current_exception());
      is_interrupted_ = true;
    }
    return must_succeed && failures_.is_failing_at(number);
  });
}

void Timeline::finish(std::uint64_t number) {
  wait_until_issued(number);
  if (queue_) queue_->finish(number);
}

void Timeline::finish_issued() {
  if (!is_lost_to_fork()) finish(issued_.value());
}

void Timeline::drain_for_exit() {
  if (queue_ && !is_lost_to_fork()) queue_->drain_for_exit();
}

void Timeline::wait(std::uint64_t number, bool must_succeed) {
  refuse_in_host_task();
  if (!is_known_finished(number)) {
    refuse_if_lost_to_fork();
    const Track caller = Track::of_this_thread(device_->session()->recorder);
    const Span span(caller, "wait", name_);
    wait_until_issued(number, must_succeed);
    finish(std::min(number, issued_.value()));
  }
  if (!must_succeed) return;
  if (const std::exception_ptr error = failures_.at(number)) std::rethrow_exception(error);
}

bool Timeline::is_finished(std::uint64_t number) {
  if (is_known_finished(number)) return true;
  refuse_if_lost_to_fork();
  return issued_.value() >= number && (!queue_ || queue_->is_finished(number));
}

void Timeline::close() {
  finish(issued_.value());
  if (queue_) queue_->close();
  if (const std::exception_ptr error = failures_.unseen(); error && !is_exiting() && !is_interrupted_) {
    device_->session()->log(LogLevel::warning, fmt::format("no one waited for the stream '{}', which failed: {}", name_,
                                                           message_of(error)));
  }
  // The user asked for this failure, and with the stream gone could not stop it from spreading to other views.
  if (is_interrupted_) failures_.clear(issued_.value());
}

bool Timeline::is_known_finished(std::uint64_t number) const {
  return issued_.value() >= number && (!queue_ || queue_->is_known_finished(number));
}

void Timeline::clear_failure(std::uint64_t last) {
  const auto delay = delay_forks();
  is_interrupted_ = false;
  for (const std::shared_ptr<const Status>& status : failures_.clear(last)) {
    device_->driver().zero(nullptr, status->words->at(), status->words->bytes);
  }
}

}  // namespace arrayjit::runtime
