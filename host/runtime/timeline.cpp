#include "runtime/timeline.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <utility>

#include "arrayjit/error.hpp"

namespace arrayjit::runtime {
namespace {

thread_local bool thread_is_issuing = false;

/// Relaxed, or they would order host tasks that nothing else does, and hide races.
struct CountedHostTask {
  CountedHostTask() { begun.fetch_add(1, std::memory_order_relaxed); }
  ~CountedHostTask() { ended.fetch_add(1, std::memory_order_relaxed); }

  static inline std::atomic<std::uint64_t> begun = 0;
  static inline std::atomic<std::uint64_t> ended = 0;
};

/// In the order of `aj_copy_kind`.
constexpr std::array<std::string_view, 3> copy_labels{"to device", "to host", "on device"};

}  // namespace

Timeline::Timeline(std::shared_ptr<Device> device, const SchedulerKind& scheduler, std::string name, Track track)
    : device_(std::move(device)),
      name_(std::move(name)),
      track_(std::move(track)),
      has_worker_(scheduler.has_worker),
      forks_(fork_count()) {
  claim_driver(*device_->driver().handle().table);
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

void Timeline::issue(Task& task) noexcept {
  const std::uint64_t number = issued_.value() + 1;
  thread_is_issuing = true;
  // Even a command that is passed over waits, since later ones count on it to have come after these.
  for (const Dependency& dependency : task.dependencies) follow(dependency, number);
  try {
    if (!failures_.is_failing()) run(task, number);
  } catch (...) {
    failures_.add(number, std::current_exception());
  }
  task.command = {};
  task.dependencies.clear();
  thread_is_issuing = false;
  issued_.raise_to(number);
}

void Timeline::follow(const Dependency& dependency, std::uint64_t number) {
  Timeline& other = *dependency.ticket.timeline;
  const std::uint64_t wanted = dependency.ticket.number;
  const Span span(track_, "wait", other.name_);
  try {
    if (!other.is_known_finished(wanted)) other.refuse_if_stranded();
    other.wait_until_issued(wanted);
    const bool device_waits =
        queue_ && other.queue_ && device_ == other.device_ && queue_->follow(*other.queue_, dependency, number);
    if (!device_waits) other.finish(wanted);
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
  hand_over(task, nullptr);
  if (const auto* mark = std::get_if<MarkCommand>(&task.command)) *mark->time = Clock::now();
  if (const auto* run = std::get_if<RunCommand>(&task.command); run != nullptr && run->list->status) {
    read_status(run->list->status, number);
  }
}

void Timeline::hand_over(const Task& task, const backends::Queue* queue) const {
  // A trace shows how long the device took, not how long queueing did.
  const auto settle = [&] {
    if (queue != nullptr && track_.is_recorded()) queue->record().wait();
  };
  if (const auto* copy = std::get_if<CopyCommand>(&task.command)) {
    const Span span(track_, "copy", copy->peer ? "from peer" : copy_labels.at(copy->kind), copy->bytes);
    if (copy->peer) {
      device_->driver().copy_peer(queue, copy->to->at(), *copy->peer, copy->from->at(), copy->bytes);
    } else {
      device_->driver().copy(queue, copy->kind, copy->to->at(), copy->from->at(), copy->bytes);
    }
    settle();
  }
  if (const auto* custom = std::get_if<CustomCommand>(&task.command)) {
    const Span span(track_, "kernel", custom->run->launch.kernel);
    custom->run->image.launch(queue, custom->run->launch);
    settle();
  }
  const auto* run = std::get_if<RunCommand>(&task.command);
  if (run == nullptr) return;
  for (const LaunchList::Launch& launch : run->list->launches) {
    const Span span(track_, "kernel", launch.label);
    std::vector<aj_buffer> with_merged;
    if (launch.merge_slot) {
      with_merged = launch.buffers;
      with_merged[*launch.merge_slot] = run->merged->at();
    }
    run->list->image.launch(queue, launch.kernel, launch.merge_slot ? with_merged : launch.buffers, task.scalars,
                            launch.groups);
    settle();
  }
}

void Timeline::read_status(const std::shared_ptr<const Status>& status, std::uint64_t number) {
  const Storage& words = *status->words;
  status_copy_.resize(words.bytes / sizeof(std::uint64_t));
  device_->driver().copy(nullptr, AJ_COPY_TO_HOST, {status_copy_.data(), 0}, words.at(), words.bytes);
  failures_.add_check(number, status, status_copy_);
}

void Timeline::refuse_if_stranded() const {
  if (!is_stranded()) return;
  ForkDelay::refuse_if_spoilt();
  throw Error(fmt::format("the stream '{}' was made before a fork, and runs only in the parent", name_));
}

void Timeline::wait_until_issued(std::uint64_t number, bool must_succeed) {
  if (issued_.value() >= number) return;
  std::optional<ForkDelay> delay;
  if (survives_forks()) delay.emplace();  // A child that goes on with the counter must not find a sleeper on it.
  issued_.wait_for(number, [&] { return must_succeed && failures_.is_failing_at(number); });
}

void Timeline::finish(std::uint64_t number) {
  wait_until_issued(number);
  if (queue_) queue_->finish(number);
}

void Timeline::finish_issued() {
  if (!is_stranded()) finish(issued_.value());
}

void Timeline::drain_for_exit() {
  if (queue_ && !is_stranded()) queue_->drain_for_exit();
}

void Timeline::wait(std::uint64_t number, bool must_succeed) {
  refuse_in_host_task();
  if (!is_known_finished(number)) {
    refuse_if_stranded();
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
  refuse_if_stranded();
  return issued_.value() >= number && (!queue_ || queue_->is_finished(number));
}

void Timeline::close() {
  finish(issued_.value());
  if (queue_) queue_->close();
  if (const std::exception_ptr error = failures_.unseen(); error && !ExitDelay::is_exiting()) {
    device_->session()->log(LogLevel::warning, fmt::format("no one waited for the stream '{}', which failed: {}", name_,
                                                           message_of(error)));
  }
}

bool Timeline::is_known_finished(std::uint64_t number) const {
  return issued_.value() >= number && (!queue_ || queue_->is_known_finished(number));
}

void Timeline::clear_failure(std::uint64_t last) {
  for (const std::shared_ptr<const Status>& status : failures_.clear(last)) {
    device_->driver().zero(nullptr, status->words->at(), status->words->bytes);
  }
}

}  // namespace arrayjit::runtime
