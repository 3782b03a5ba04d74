#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/module.hpp"
#include "runtime/scheduler.hpp"

namespace arrayjit::runtime {

/// Where the kernels of a linked module record the run-time checks that failed.
struct Status {
  std::shared_ptr<const Module> module;
  Buffer on_device;
  Array on_host;  ///< A u64 for each check. The same memory, if the device uses the host's.
};

/// Runs commands on a device, in the order given. One thread at a time may use it.
class Stream {
public:
  Stream(std::shared_ptr<const Device> device, MakeScheduler make_scheduler);

  const std::shared_ptr<const Device>& device() const { return device_; }

  /// `status` is what the command may record a failure in. If the scheduler waits for the command, this is an `await`.
  void submit(Command command, const std::shared_ptr<const Status>& status = nullptr);

  /// Waits for all that was submitted. If a run-time check failed, throws that once; the stream stays usable.
  void await();

  /// Memory that all of the stream's routines share, since they run one at a time.
  Buffer workspace(std::uint64_t bytes);

private:
  std::shared_ptr<const Device> device_;
  std::vector<std::shared_ptr<const Status>> unread_;
  Buffer workspace_;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace arrayjit::runtime
