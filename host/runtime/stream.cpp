#include "runtime/stream.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "arrayjit/error.hpp"

namespace arrayjit::runtime {
namespace {

/// Reads a status buffer that no kernel is using, and leaves it clear.
std::optional<Error> take_failure(const Status& status, const Device& device) {
  const std::span<std::uint64_t> words = status.on_host.values<std::uint64_t>();
  const Buffer& buffer = status.on_device;
  if (!device.uses_host_memory()) {
    device.driver().copy(nullptr, AJ_COPY_TO_HOST, {words.data(), 0}, buffer.at(), buffer.bytes);
  }
  std::optional<Error> failure = compiler::first_failure(status.module->program(), words);
  if (failure) device.driver().zero(nullptr, buffer.at(), buffer.bytes);
  return failure;
}

}  // namespace

Stream::Stream(std::shared_ptr<const Device> device, MakeScheduler make_scheduler)
    : device_(std::move(device)), scheduler_(make_scheduler(device_)) {}

void Stream::submit(Command command, const std::shared_ptr<const Status>& status) {
  if (status && std::find(unread_.begin(), unread_.end(), status) == unread_.end()) unread_.push_back(status);
  scheduler_->submit(std::move(command));
  if (!unread_.empty() && scheduler_->is_drained()) await();
}

void Stream::await() {
  scheduler_->await();
  std::optional<Error> first;
  for (const auto& status : unread_) {
    std::optional<Error> failure = take_failure(*status, *device_);
    if (!first) first = std::move(failure);
  }
  unread_.clear();
  if (first) throw Error(*first);
}

Buffer Stream::workspace(std::uint64_t bytes) {
  if (!workspace_.memory || workspace_.bytes < bytes) workspace_ = device_->allocate(bytes);
  return workspace_;
}

}  // namespace arrayjit::runtime
