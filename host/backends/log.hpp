#pragma once

#include <array>
#include <string>
#include <string_view>

#include "arrayjit/options.hpp"

namespace arrayjit::backends {

using arrayjit::LogLevel;  // In the order of `aj_log_level`.

inline constexpr std::array<std::string_view, 4> log_level_names = {"error", "warning", "info", "debug"};

/// Writes to standard error the messages that are at least as grave as its threshold. Any thread may call it.
struct Log {
  LogLevel threshold = LogLevel::warning;

  void operator()(LogLevel level, std::string_view message) const noexcept;

  /// Unless this process has already given the same warning: a config is read again for each function.
  void warn_once(const std::string& message) const;
};

}  // namespace arrayjit::backends
