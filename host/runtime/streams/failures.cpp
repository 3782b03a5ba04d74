#include "runtime/streams/failures.hpp"

#include <algorithm>
#include <utility>

#include "compiler/compile.hpp"

namespace arrayjit::runtime {

void Failures::add(std::uint64_t command, std::exception_ptr error) {
  const BriefLock lock(mutex_);
  if (is_failing_at(command) || is_cleared(command)) return;
  if (is_failing()) runs_.pop_back();
  runs_.push_back({command, open_end, std::move(error)});
  failing_from_ = command;
  progress_.wake();
}

void Failures::add_check(std::uint64_t command, const std::shared_ptr<const Status>& status,
                         std::span<const std::uint64_t> words) {
  const std::optional<Error> error = compiler::first_failure(*status->program, words);
  if (!error) return;
  add(command, std::make_exception_ptr(*error));
  const BriefLock lock(mutex_);
  dirty_statuses_.push_back(status);
}

std::exception_ptr Failures::at(std::uint64_t command) const {
  if (!is_failing_at(command) && !is_cleared(command)) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto run = std::partition_point(runs_.begin(), runs_.end(), [&](const Run& r) { return r.last < command; });
  if (run == runs_.end() || run->first > command) return nullptr;
  if (run->last == open_end) is_seen_ = true;
  return run->error;
}

std::vector<std::shared_ptr<const Status>> Failures::clear(std::uint64_t last) {
  const BriefLock lock(mutex_);
  if (!is_failing()) return {};
  runs_.back().last = last;
  cleared_through_ = last;
  failing_from_ = open_end;
  is_seen_ = false;
  return std::exchange(dirty_statuses_, {});
}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "a host task threw something that is no std::exception";
  }
}

}  // namespace arrayjit::runtime
