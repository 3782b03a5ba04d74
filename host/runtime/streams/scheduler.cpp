#include "runtime/streams/scheduler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "arrayjit/error.hpp"
#include "runtime/streams/timeline.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace arrayjit::runtime {
namespace {

/// The caller issues each command. Under `sync` there is no native queue, so it waits for each too.
class CallerScheduler final : public Scheduler {
public:
  explicit CallerScheduler(std::shared_ptr<Timeline> timeline) : timeline_(std::move(timeline)) {}

  ~CallerScheduler() override {
    if (!timeline_->is_lost_to_fork()) timeline_->close();
  }

  void submit(Task& task) override { timeline_->issue(task); }

private:
  std::shared_ptr<Timeline> timeline_;
};

/// How `multicore` tells a worker of new commands: through memory.
class FutexNotifier {
public:
  std::uint64_t count() const { return count_.value(); }
  void notify() { count_.raise_to(count_.value() + 1); }
  void wait_for(std::uint64_t count) { count_.wait_for(count); }

  static void announce(Timeline&) {}
  static std::optional<int> descriptor() { return std::nullopt; }

private:
  Counter count_;
};

class Pipe {
public:
  explicit Pipe(int flags) {
    if (pipe2(ends_.data(), O_CLOEXEC | flags) != 0) {
      throw Error("cannot make a pipe for a stream: " + std::generic_category().message(errno));
    }
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) close(end);
  }

  int reading_end() const { return ends_[0]; }

  /// A full pipe is readable already, which is all that a byte says.
  void put() const {
    while (write(ends_[1], "", 1) < 0 && errno == EINTR) {
    }
  }

  void take() const {
    char byte = 0;
    while (read(ends_[0], &byte, 1) < 0 && errno == EINTR) {
    }
  }

private:
  std::array<int, 2> ends_{};
};

/// How `pipes` does: a sleeping worker gets a byte on one pipe, and reports completions on another.
class PipeNotifier {
public:
  std::uint64_t count() const { return count_; }

  void notify() {
    ++count_;
    if (is_asleep_ && is_asleep_.exchange(false)) wake_.put();
  }

  void wait_for(std::uint64_t count) {
    while (count_ < count) {
      is_asleep_ = true;
      // If the flag is already down again, a byte is on its way, and must not be left in the pipe.
      if (count_ < count || !is_asleep_.exchange(false)) wake_.take();
    }
  }

  void announce(Timeline& timeline) const {
    timeline.finish(timeline.issued().value());
    completions_.put();
  }

  std::optional<int> descriptor() const { return completions_.reading_end(); }

private:
  std::atomic<std::uint64_t> count_ = 0;
  std::atomic<bool> is_asleep_ = false;
  Pipe wake_{0};
  Pipe completions_{O_NONBLOCK};
};

/// A worker for each stream issues its commands, from a ring of tasks. It is notified once for each, then once to stop.
template <typename Notifier>
class WorkerScheduler final : public Scheduler {
public:
  explicit WorkerScheduler(std::shared_ptr<Timeline> timeline)
      : shared_(std::make_shared<Shared>(std::move(timeline))) {
    worker_ = std::make_unique<std::thread>(start_thread([shared = shared_] { serve(*shared); }));
  }

  ~WorkerScheduler() override {
    if (shared_->timeline->is_lost_to_fork()) {
      // Even detaching would touch a thread that this process does not have.
      [[maybe_unused]] const std::thread* const abandoned = worker_.release();
      return;
    }
    shared_->stop_at = shared_->notifier.count() + 1;
    shared_->notifier.notify();
    // The worker may be waiting for the very host task that dropped its stream, or be running it.
    Timeline::is_issuing() ? worker_->detach() : worker_->join();
  }

  void submit(Task& task) override {
    const std::uint64_t submitted = shared_->notifier.count();
    if (submitted - known_issued_ == queue_capacity) {
      Timeline& timeline = *shared_->timeline;
      // Waiting for half of a full ring costs one wake-up for hundreds of commands.
      if (timeline.issued().value() == known_issued_) timeline.wait_until_issued(submitted - queue_capacity / 2);
      known_issued_ = timeline.issued().value();
    }
    std::swap(task, shared_->ring[submitted % queue_capacity]);
    shared_->notifier.notify();
  }

  std::optional<int> completion_descriptor() const override { return shared_->notifier.descriptor(); }

private:
  struct Shared {
    explicit Shared(std::shared_ptr<Timeline> of_stream) : timeline(std::move(of_stream)) {}

    std::shared_ptr<Timeline> timeline;
    std::vector<Task> ring{queue_capacity};
    std::atomic<std::uint64_t> stop_at = 0;
    Notifier notifier;
  };

  static void serve(Shared& shared) {
    std::uint64_t notified = 0;
    for (std::uint64_t number = 1;; ++number) {
      if (notified < number) {
        shared.notifier.wait_for(number);
        notified = shared.notifier.count();
      }
      if (shared.stop_at == number) {
        shared.timeline->close();
        return;
      }
      Task& task = shared.ring[(number - 1) % queue_capacity];
      const bool is_event = std::holds_alternative<MarkCommand>(task.command);
      shared.timeline->issue(task);
      if (notified == number) notified = shared.notifier.count();
      if (is_event || notified == number) shared.notifier.announce(*shared.timeline);
    }
  }

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<std::thread> worker_;
  std::uint64_t known_issued_ = 0;  ///< Saves reading, for each command, a counter that another core is writing.
};

template <typename Kind>
std::unique_ptr<Scheduler> make(std::shared_ptr<Timeline> timeline) {
  return std::make_unique<Kind>(std::move(timeline));
}

constexpr std::array<SchedulerKind, 4> schedulers{{
    {.name = "sync", .uses_queue = false, .has_worker = false, .make = make<CallerScheduler>},
    {.name = "multicore", .uses_queue = true, .has_worker = true, .make = make<WorkerScheduler<FutexNotifier>>},
    {.name = "pipes", .uses_queue = true, .has_worker = true, .make = make<WorkerScheduler<PipeNotifier>>},
    {.name = "native", .uses_queue = true, .has_worker = false, .make = make<CallerScheduler>},
}};

}  // namespace

const SchedulerKind& scheduler_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (const SchedulerKind& kind : schedulers) {
    if (kind.name == name) return kind;
    known.push_back(kind.name);
  }
  throw Error(fmt::format("there is no scheduler '{}'; the schedulers are {}", name, fmt::join(known, ", ")));
}

}  // namespace arrayjit::runtime
