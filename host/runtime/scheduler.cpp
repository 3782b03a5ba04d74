#include "runtime/scheduler.hpp"

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "arrayjit/error.hpp"

namespace arrayjit::runtime {
namespace {

/// The caller issues each command, and waits for it.
class SyncScheduler final : public Scheduler {
public:
  explicit SyncScheduler(std::shared_ptr<const Device> device) : device_(std::move(device)) {}

  void submit(Command command) override { issue(command, *device_, nullptr); }
  void await() override {}
  bool is_drained() const override { return true; }

private:
  std::shared_ptr<const Device> device_;
};

/// The caller issues each command into the plugin's queue, and does not wait.
class NativeScheduler final : public Scheduler {
public:
  NativeScheduler(std::shared_ptr<const Device> device, backends::Queue queue)
      : device_(std::move(device)), queue_(std::move(queue)) {
    in_flight_.reserve(most_in_flight);
  }

  ~NativeScheduler() override {
    try {
      await();
    } catch (const std::exception&) {  // No one is left who wants the results.
    }
  }

  void submit(Command command) override {
    if (in_flight_.size() == most_in_flight) await();
    // Kept first, since a routine that fails at its second launch has already queued its first.
    issue(in_flight_.emplace_back(std::move(command)), *device_, &queue_);
  }

  void await() override {
    if (is_drained()) return;
    queue_.record().wait();
    in_flight_.clear();
  }

  bool is_drained() const override { return in_flight_.empty(); }

private:
  /// Bounds the memory that queued commands hold. Draining once in so many costs next to nothing.
  static constexpr std::size_t most_in_flight = 1024;

  std::shared_ptr<const Device> device_;
  backends::Queue queue_;
  std::vector<Command> in_flight_;
};

std::unique_ptr<Scheduler> make_sync(std::shared_ptr<const Device> device) {
  return std::make_unique<SyncScheduler>(std::move(device));
}

std::unique_ptr<Scheduler> make_native(std::shared_ptr<const Device> device) {
  std::optional<backends::Queue> queue = device->driver().make_queue();
  if (!queue) return make_sync(std::move(device));
  return std::make_unique<NativeScheduler>(std::move(device), std::move(*queue));
}

constexpr std::array<std::pair<std::string_view, MakeScheduler>, 2> schedulers = {
    {{"sync", make_sync}, {"native", make_native}}};

}  // namespace

MakeScheduler scheduler_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (const auto& [candidate, make] : schedulers) {
    if (candidate == name) return make;
    known.push_back(candidate);
  }
  throw Error(fmt::format("there is no scheduler '{}'; the schedulers are {}", name, fmt::join(known, ", ")));
}

}  // namespace arrayjit::runtime
