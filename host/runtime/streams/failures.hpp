#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/fork.hpp"
#include "runtime/streams/command.hpp"
#include "runtime/threads/counter.hpp"

namespace arrayjit::runtime {

/// Which of a stream's commands have failed, and why. A failure covers every command from the one at fault until it is
/// cleared. Any thread may use it.
class Failures {
public:
  /// Those who wait on `progress` are woken by each failure.
  explicit Failures(Counter& progress) : progress_(progress) {}

  /// Of several that are not yet cleared, the one at the earliest command stands.
  void add(std::uint64_t command, std::exception_ptr error);
  /// Adds the failed check that `words`, a copy of the status, may show.
  void add_check(std::uint64_t command, const std::shared_ptr<const Status>& status,
                 std::span<const std::uint64_t> words);

  /// Null if that command has not failed.
  std::exception_ptr at(std::uint64_t command) const;
  /// The failure that is not yet cleared, if any.
  std::exception_ptr current() const { return is_failing() ? at(open_end) : nullptr; }
  /// The same, unless it has been asked for already.
  std::exception_ptr unseen() const { return is_seen_ ? nullptr : current(); }
  bool is_failing() const { return failing_from_ != open_end; }
  /// Whether the failure that is not yet cleared covers that command.
  bool is_failing_at(std::uint64_t command) const { return failing_from_ <= command; }
  bool is_cleared(std::uint64_t command) const { return command <= cleared_through_; }

  /// Ends the present failure at `last`, and gives the statuses that must be zeroed before they are used again.
  std::vector<std::shared_ptr<const Status>> clear(std::uint64_t last);

private:
  static constexpr std::uint64_t open_end = std::numeric_limits<std::uint64_t>::max();

  struct Run {
    std::uint64_t first;
    std::uint64_t last;
    std::exception_ptr error;
  };

  Counter& progress_;
  std::atomic<std::uint64_t> failing_from_ = open_end;
  std::atomic<std::uint64_t> cleared_through_ = 0;
  mutable std::atomic<bool> is_seen_ = false;
  mutable Mutex mutex_;
  std::vector<Run> runs_;  ///< Cleared ones are kept for the events that still point into them.
  std::vector<std::shared_ptr<const Status>> dirty_statuses_;
};

std::string message_of(const std::exception_ptr& error);

}  // namespace arrayjit::runtime
