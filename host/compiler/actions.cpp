#include "compiler/actions.hpp"

#include <algorithm>

#include "arrayjit/interruption.hpp"
#include "compiler/compile.hpp"

namespace arrayjit::compiler {
namespace {

/// Looking for a failed check or for Ctrl-C empties a device's queue, so it is done only once in this many short
/// rounds.
constexpr std::uint64_t rounds_between_looks = 64;

}  // namespace

void Runner::run(const KernelRoutine& routine, std::span<const std::int64_t> indices, Device& device) {
  routine_ = &routine;
  device_ = &device;
  rounds_ = 0;
  swapped_.clear();
  scalars_.assign(indices.begin(), indices.end());
  scalars_.resize(routine.scalar_count);
  follow(routine.actions);
}

bool Runner::follow(const Actions& actions) {
  return std::ranges::all_of(actions, [&](const Action& action) {
    return std::visit([&](const auto& kind) { return this->follow(kind, action); }, action.kind);
  });
}

bool Runner::follow(const Action::Launch& launch, const Action& /*action*/) {
  arguments_.clear();
  const Launch& listed = routine_->launches[launch.position];
  for (const std::uint32_t buffer : listed.buffers) arguments_.push_back(buffers[buffer]);
  if (listed.product) {
    for (std::size_t at = 0; at < arguments_.size(); ++at)
      arguments_[at].offset += value_of(listed.product->starts[at]);
  }
  device_->launch(launch.position, {arguments_.data(), arguments_.size()}, {scalars_.data(), scalars_.size()});
  return true;
}

bool Runner::follow(const Action::For& loop, const Action& action) {
  const std::int64_t start = value_of(loop.start);
  const std::int64_t end = value_of(loop.end);
  const auto first = static_cast<std::uint64_t>(start);
  const auto step = static_cast<std::uint64_t>(loop.step);
  const std::uint64_t count = start < end ? static_cast<std::uint64_t>(end) - first : 0;
  for (std::uint64_t done = 0; done < count; done += std::min(step, count - done)) {
    scalars_[loop.scalar] = static_cast<std::int64_t>(first + (loop.is_reversed ? count - 1 - done : done));
    if (!follow(action.body) || !may_go_round(loop.has_long_rounds && count - done > step)) return false;
  }
  return true;
}

bool Runner::follow(const Action::While& loop, const Action& action) {
  // Reading the condition empties the queue anyway.
  while (value_of(loop.condition) != 0) {
    if (!follow(action.body) || !may_go_round(device_->has_queue())) return false;
  }
  return true;
}

bool Runner::follow(const Action::If& branch, const Action& action) {
  return follow(value_of(branch.condition) != 0 ? action.body : action.otherwise);
}

bool Runner::follow(const Action::Swap& swap, const Action& action) {
  const auto known = std::ranges::find(swapped_, swap.first);
  if (known != swapped_.end()) {
    swapped_.erase(known);
  } else if (swap.only_back) {
    return true;
  } else {
    swapped_.push_back(swap.first);
  }
  const bool goes_on = follow(action.body);
  std::swap(buffers[swap.first], buffers[swap.second]);
  return goes_on;
}

bool Runner::may_go_round(bool was_long) {
  const bool is_due = was_long || ++rounds_ % rounds_between_looks == 0;
  if (is_due) {
    device_->wait();
    internal::Interruption::check();
  }
  if (!routine_->can_fail || (!is_due && device_->has_queue())) return true;
  const auto status = std::ranges::find(routine_->buffers, Argument::Kind::status, &Argument::kind);
  status_.resize(routine_->checks);
  device_->read(buffers[status - routine_->buffers.begin()], status_.data(), status_.size() * sizeof(std::uint64_t));
  return std::ranges::count(status_, 0) == std::ssize(status_);
}

std::int64_t Runner::value_of(const Quantity& quantity) {
  auto sum = static_cast<std::uint64_t>(quantity.constant);  // It wraps, as a kernel's does.
  for (const auto& [scalar, factor] : quantity.scalars) sum += static_cast<std::uint64_t>(scalars_[scalar]) * factor;
  const auto read = [&](auto number) {
    device_->read(buffers[*quantity.buffer], &number, sizeof number);
    return number;
  };
  if (quantity.buffer) sum += quantity.is_bool ? read(std::uint8_t{}) : read(std::uint64_t{});
  return static_cast<std::int64_t>(sum);
}

}  // namespace arrayjit::compiler
