#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "arrayjit/options.hpp"
#include "backends/plugin.hpp"
#include "runtime/stream.hpp"

namespace arrayjit::runtime {

/// The parts of `[SCHEDULER_]PLUGIN[:DEVICE]`.
struct BackendName {
  std::string scheduler;
  std::string plugin;
  int device = 0;
};

/// The config gives the scheduler for a name that has none.
BackendName parse_backend_name(std::string_view name, const backends::Config& config);

/// A plugin under a scheduler, with one of its devices open. Any thread may use it.
class Backend {
public:
  /// `threads` is the most that one kernel uses.
  Backend(const backends::Config& config, const BackendName& name, int threads);

  const std::string& name() const { return name_; }
  int threads() const { return threads_; }
  const compiler::Target& target() const { return target_; }

  /// Goes through the kernel cache.
  std::shared_ptr<const Module> compile(language::Checked checked) const;
  /// The text that the plugin would compile.
  std::string source(const compiler::Lowered& lowered) const;

  std::shared_ptr<Stream> make_stream() const;

  /// Calls `use` with a stream to itself, which later calls reuse, and so its workspace. If `use` throws, the stream is
  /// dropped, which waits for whatever is still using the caller's arrays.
  template <typename Use>
  void with_stream(Use use) const {
    std::shared_ptr<Stream> stream = take_stream();
    use(stream);
    const std::lock_guard lock(idle_->mutex);
    idle_->streams.push_back(std::move(stream));
  }

private:
  struct IdleStreams {
    std::mutex mutex;
    std::vector<std::shared_ptr<Stream>> streams;
  };

  std::shared_ptr<Stream> take_stream() const;
  const std::string& architecture() const { return device_->driver().info().architecture; }

  std::string name_;
  int threads_;
  MakeScheduler make_scheduler_;
  backends::Plugin plugin_;
  std::shared_ptr<const Device> device_;
  compiler::Target target_;
  std::unique_ptr<IdleStreams> idle_ = std::make_unique<IdleStreams>();
};

/// The backend that the options name, with no fallback. If they name none, the first default that works.
Backend start_backend(const Options& options);

}  // namespace arrayjit::runtime
