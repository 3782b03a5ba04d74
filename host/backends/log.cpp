#include "backends/log.hpp"

#include <cstdio>
#include <set>

#include "core/fork.hpp"

namespace arrayjit::backends {

void Log::operator()(LogLevel level, std::string_view message) const noexcept {
  if (level > threshold) return;
  const std::string_view name = log_level_names[static_cast<std::size_t>(level)];
  // One call, so that lines from several threads stay whole.
  std::fprintf(stderr, "arrayjit: %.*s: %.*s\n", static_cast<int>(name.size()), name.data(),
               static_cast<int>(message.size()), message.data());
}

void Log::warn_once(const std::string& message) const {
  if (LogLevel::warning > threshold) return;
  {
    static constinit Mutex mutex;
    const BriefLock lock(mutex);
    static auto& given = *new std::set<std::string>;  // Never destroyed: other threads may run on during `exit`.
    if (!given.insert(message).second) return;
  }
  (*this)(LogLevel::warning, message);
}

}  // namespace arrayjit::backends
