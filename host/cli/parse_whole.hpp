#pragma once

#include <charconv>
#include <string_view>
#include <system_error>

namespace arrayjit::cli {

/// As `std::from_chars`, but the number must be all of the text.
template <typename Number>
std::errc parse_whole(std::string_view text, Number& number) {
  const char* const last = text.data() + text.size();
  const auto [stop, fault] = std::from_chars(text.data(), last, number);
  return stop == last ? fault : std::errc::invalid_argument;
}

}  // namespace arrayjit::cli
