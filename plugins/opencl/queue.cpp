#include "queue.hpp"

#include <array>
#include <bit>
#include <stdexcept>

namespace arrayjit::opencl {
namespace {

cl_mem memory_of(aj_buffer buffer) { return static_cast<cl_mem>(buffer.memory); }

}  // namespace

void Event::wait() const {
  const auto& wait_for_events = hardware_.cl.WaitForEvents;
  cl_event event = event_.get();
  const cl_int status = wait_for_events.unchecked(1, &event);
  is_done();  // It throws a command's own status, which says more.
  check(wait_for_events.name, status);
}

bool Event::is_done() const {
  const auto require_sound = [&](cl_int status) {
    if (status < 0) throw std::runtime_error(describe_failure("a command on " + hardware_.name, status));
  };
  const cl_int own = status();  // First, so that if it is complete, the others' are final.
  if (own > CL_COMPLETE) return false;
  for (const Event& command : watched_) require_sound(command.status());
  require_sound(own);
  return true;
}

cl_int Event::status() const {
  return hardware_.cl.GetEventInfo.get<cl_int>(event_.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
}

double Event::seconds_until(const aj_event& last) const {
  const auto nanoseconds = [&](const Event& event) {
    return hardware_.cl.GetEventProfilingInfo.get<cl_long>(event.event_.get(), CL_PROFILING_COMMAND_END);
  };
  return static_cast<double>(nanoseconds(static_cast<const Event&>(last)) - nanoseconds(*this)) * 1e-9;
}

Queue::Queue(const Hardware& hardware)
    : hardware_(hardware),
      cl_(hardware.cl),
      queue_(cl_.CreateCommandQueue.create(cl_.ReleaseCommandQueue, hardware.context(), hardware.id,
                                           CL_QUEUE_PROFILING_ENABLE)) {}

// Releasing a queue does not wait, and would leave the driver at work while the process exits.
Queue::~Queue() { cl_.Finish.unchecked(queue_.get()); }

Event Queue::copy(aj_copy_kind kind, aj_buffer to, aj_buffer from, std::uint64_t bytes) const {
  if (kind == AJ_COPY_TO_DEVICE) {
    return submit(cl_.EnqueueWriteBuffer, memory_of(to), CL_FALSE, to.offset, bytes, sdk::address_of(from));
  }
  if (kind == AJ_COPY_TO_HOST) {
    return submit(cl_.EnqueueReadBuffer, memory_of(from), CL_FALSE, from.offset, bytes, sdk::address_of(to));
  }
  return submit(cl_.EnqueueCopyBuffer, memory_of(from), memory_of(to), from.offset, to.offset, bytes);
}

Event Queue::zero(aj_buffer to, std::uint64_t bytes) const {
  // A driver may fill one pattern at a time, so this is the widest that divides both the offset and the length.
  static constexpr std::array<char, 16> zeros{};
  const std::size_t width = std::size_t{1} << std::countr_zero(to.offset | bytes | zeros.size());
  return submit(cl_.EnqueueFillBuffer, memory_of(to), zeros.data(), width, to.offset, bytes);
}

Event Queue::run(cl_kernel kernel, std::size_t groups, std::size_t workgroup) const {
  const std::size_t threads = groups * workgroup;
  return submit(cl_.EnqueueNDRangeKernel, kernel, 1, nullptr, &threads, &workgroup);
}

Event Queue::reserve(cl_mem memory) const {
  return submit(cl_.EnqueueMigrateMemObjects, 1, &memory, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
}

void Queue::watch(Event command) {
  while (!watched_.empty() && watched_.front().status() == CL_COMPLETE) watched_.pop_front();
  watched_.push_back(std::move(command));
}

std::unique_ptr<aj_event> Queue::record() {
  auto marker = std::make_unique<Event>(submit(cl_.EnqueueMarkerWithWaitList));
  for (Event& command : watched_) marker->watched_.push_back(std::move(command));
  watched_.clear();
  return marker;
}

void Queue::after(const aj_event& event) {
  const auto& own = static_cast<const Event&>(event);
  // Each device has a context of its own, and a queue cannot wait for an event of another context.
  if (&own.hardware_ != &hardware_) return event.wait();
  cl_event awaited = own.event_.get();
  cl_.EnqueueBarrierWithWaitList(queue_.get(), 1, &awaited, nullptr);
}

}  // namespace arrayjit::opencl
