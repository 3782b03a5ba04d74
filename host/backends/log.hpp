#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace arrayjit::backends {

/// In the order of `aj_log_level`.
enum class LogLevel : std::uint8_t { error, warning, info, debug };

inline constexpr std::array<std::string_view, 4> log_level_names = {"error", "warning", "info", "debug"};

/// Writes to standard error the messages that are at least as grave as its threshold. Any thread may call it.
struct Log {
  LogLevel threshold = LogLevel::warning;

  void operator()(LogLevel level, std::string_view message) const noexcept;
};

}  // namespace arrayjit::backends
