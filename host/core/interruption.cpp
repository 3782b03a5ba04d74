#include "arrayjit/interruption.hpp"

#include <ctime>
#include <utility>

#include "arrayjit/error.hpp"
#include "core/fork.hpp"

namespace arrayjit::internal {
namespace {

/// Feels immediate, and is twenty times the 5 ms that asking may wait for Python's GIL.
constexpr std::chrono::milliseconds asking_interval{100};

thread_local Interruption* innermost_interruption = nullptr;

/// Good to a few milliseconds, for a fraction of what a precise clock costs.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Interruption::Interruption(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)),
      outer_(std::exchange(innermost_interruption, this)),
      next_asking_(coarse_time() + asking_interval) {}

Interruption::~Interruption() { innermost_interruption = outer_; }

bool Interruption::is_possible() { return innermost_interruption != nullptr; }

bool Interruption::is_requested() {
  Interruption* const self = innermost_interruption;
  if (self == nullptr) return false;
  if (self->is_requested_) return true;
  // A thread that forks may hold what asking needs, as Python's does the GIL.
  if (coarse_time() < self->next_asking_ || ForkDelay::is_held()) return false;
  self->is_requested_ = self->should_stop_();
  self->next_asking_ = coarse_time() + asking_interval;
  return self->is_requested_;
}

void Interruption::check() {
  if (is_requested()) throw Error("the work was interrupted");
}

}  // namespace arrayjit::internal
