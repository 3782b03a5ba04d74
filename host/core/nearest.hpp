#pragma once

#include <span>
#include <string>
#include <string_view>

namespace arrayjit {

/// "; did you mean 'x'?" for the known name nearest to a misspelt one, or nothing if there is none to offer.
std::string did_you_mean(std::string_view name, std::span<const std::string> known);

}  // namespace arrayjit
