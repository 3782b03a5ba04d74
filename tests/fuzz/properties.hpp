#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "arrayjit/error.hpp"
#include "core/text.hpp"

namespace arrayjit::fuzz {

/// A line of a program, the caret under it, and a cause with a few of the longest names.
constexpr std::size_t longest_message = 3000;

inline void require(bool holds, std::string_view property, std::string_view evidence = {}) {
  if (!holds) throw std::logic_error("not true: " + std::string(property) + "\n" + std::string(evidence));
}

/// A message goes to terminals, and becomes a Python string.
inline void check_message(std::string_view message) {
  require(!message.empty() && message.size() <= longest_message, "a message is short", message);
  for (std::string_view rest = message; !rest.empty();) {
    const auto [code, bytes] = first_character(rest);
    require(bytes > 0, "a message is UTF-8", message);
    require(code == '\n' || code == '\t' || !is_control(code), "a message has no control characters", message);
    rest.remove_prefix(bytes);
  }
}

/// What `work` gives, or nothing if it refuses with a fit message, which starts with `place`.
template <typename Work>
auto unless_refused(std::string_view place, const Work& work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    check_message(error.what());
    require(std::string_view(error.what()).starts_with(place), "a message names its place", error.what());
    return std::nullopt;
  }
}

}  // namespace arrayjit::fuzz
