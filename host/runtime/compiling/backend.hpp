#pragma once

#include <atomic>
#include <forward_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "arrayjit/options.hpp"
#include "runtime/compiling/module.hpp"
#include "runtime/streams/stream.hpp"

namespace arrayjit::runtime {

/// The parts of `[SCHEDULER_]PLUGIN[:DEVICE]`.
struct BackendName {
  std::string scheduler;
  std::string plugin;
  int device = 0;
  std::string architecture = {};  ///< Not part of the name: what to compile for, if not that device.
};

/// The config gives the scheduler for a name that has none.
BackendName parse_backend_name(std::string_view name, const backends::Config& config);

/// A plugin under a scheduler, with the device that its name gives open, unless it was given an architecture.
/// Any thread may use it.
class Backend {
public:
  /// `threads` is the most that one kernel uses. `recorder` may be null.
  Backend(const backends::Config& config, const BackendName& name, int threads, std::shared_ptr<Recorder> recorder);

  const std::string& name() const { return session_->name; }
  int threads() const { return threads_; }
  /// The one that has the devices.
  const backends::Plugin& plugin() const { return session_->tiers.front().plugin; }
  int device_count() const { return plugin().device_count(); }
  std::shared_ptr<OpenDevice> device() const { return device(named_ordinal_); }
  /// Opens it, the first time.
  std::shared_ptr<OpenDevice> device(int ordinal) const;
  int suggested_streams() const;

  std::shared_ptr<const Batch> lower(language::Checked checked) const;
  bool made(const Batch& lowered) const { return lowered.session == session_; }

  /// Calls `use` with a stream to itself, which later calls reuse, and so its workspace. If `use` throws, the stream is
  /// dropped, which waits for whatever is still using the caller's arrays.
  template <typename Use>
  void with_stream(Use use) const {
    CallStream& taken = take_stream();
    try {
      if (!taken.stream) taken.stream = device()->make_stream();
      use(taken.stream);
    } catch (...) {
      taken.stream.reset();
      taken.is_taken.store(false, std::memory_order_release);
      throw;
    }
    taken.is_taken.store(false, std::memory_order_release);
  }

  /// Refuses further commands, and waits for those submitted.
  void close() const;
  std::string debug_info() const;

private:
  struct CallStream {
    std::atomic<bool> is_taken = true;
    std::shared_ptr<Stream> stream;  ///< May be null. Only the taker touches it.
  };

  CallStream& take_stream() const;
  std::vector<std::shared_ptr<OpenDevice>> open_devices() const;

  int threads_;
  int named_ordinal_;
  std::variant<backends::StreamPolicy, int> streams_;
  std::shared_ptr<Session> session_;
  mutable Mutex mutex_;  ///< Guards the two below.
  mutable std::map<int, std::shared_ptr<OpenDevice>> devices_;
  mutable std::forward_list<CallStream> call_streams_;
};

/// Throws once the process has begun to exit.
backends::Config config_for(const Options& options);

/// The first that works of the backends that the options name. If they name none, the first default that works; or for
/// an architecture, failing those, the first other plugin that does.
std::shared_ptr<const Backend> start_backend(const Options& options);

}  // namespace arrayjit::runtime
