#pragma once

#include <span>
#include <string>
#include <string_view>

namespace arrayjit {

/// "; did you mean 'x'?" if `name` is a likely slip for just one of the known names, and otherwise nothing.
std::string did_you_mean(std::string_view name, std::span<const std::string> known);

}  // namespace arrayjit
