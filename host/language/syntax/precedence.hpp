#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace arrayjit::language {

/// From loosest to tightest.
enum class Precedence : std::uint8_t {
  none,
  disjunction,
  conjunction,
  negation,
  comparison,
  sum,
  product,
  sign,
  power
};

inline constexpr auto infix_operators = std::to_array<std::pair<std::string_view, Precedence>>({
    {"or", Precedence::disjunction},
    {"and", Precedence::conjunction},
    {"<", Precedence::comparison},
    {"<=", Precedence::comparison},
    {">", Precedence::comparison},
    {">=", Precedence::comparison},
    {"==", Precedence::comparison},
    {"!=", Precedence::comparison},
    {"+", Precedence::sum},
    {"-", Precedence::sum},
    {"*", Precedence::product},
    {"/", Precedence::product},
    {"//", Precedence::product},
    {"%", Precedence::product},
    {"**", Precedence::power},
});

/// `none` for anything but an infix operator.
constexpr Precedence infix_precedence(std::string_view text) {
  for (const auto& [symbol, precedence] : infix_operators) {
    if (text == symbol) return precedence;
  }
  return Precedence::none;
}

}  // namespace arrayjit::language
