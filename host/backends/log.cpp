#include "backends/log.hpp"

#include <cstdio>

namespace arrayjit::backends {

void Log::operator()(LogLevel level, std::string_view message) const noexcept {
  if (level > threshold) return;
  const std::string_view name = log_level_names[static_cast<std::size_t>(level)];
  // One call, so that lines from several threads stay whole.
  std::fprintf(stderr, "arrayjit: %.*s: %.*s\n", static_cast<int>(name.size()), name.data(),
               static_cast<int>(message.size()), message.data());
}

}  // namespace arrayjit::backends
