#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace arrayjit::language {

/// From loosest to tightest.
enum class Precedence : std::uint8_t {
  none,
  disjunction,
  conjunction,
  negation,
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  sign,
  power
};

struct Operator {
  std::string_view symbol;
  std::size_t operands;
  Precedence precedence;
};

inline constexpr auto operators = std::to_array<Operator>({
    {"or", 2, Precedence::disjunction}, {"and", 2, Precedence::conjunction}, {"not", 1, Precedence::negation},
    {"<", 2, Precedence::comparison},   {"<=", 2, Precedence::comparison},   {">", 2, Precedence::comparison},
    {">=", 2, Precedence::comparison},  {"==", 2, Precedence::comparison},   {"!=", 2, Precedence::comparison},
    {"|", 2, Precedence::bit_or},       {"^", 2, Precedence::bit_xor},       {"&", 2, Precedence::bit_and},
    {"<<", 2, Precedence::shift},       {">>", 2, Precedence::shift},        {"+", 2, Precedence::sum},
    {"-", 2, Precedence::sum},          {"*", 2, Precedence::product},       {"/", 2, Precedence::product},
    {"//", 2, Precedence::product},     {"%", 2, Precedence::product},       {"+", 1, Precedence::sign},
    {"-", 1, Precedence::sign},         {"~", 1, Precedence::sign},          {"**", 2, Precedence::power},
});

/// `none` for anything but an operator with that many operands.
constexpr Precedence precedence_of(std::string_view symbol, std::size_t operands) {
  for (const Operator& entry : operators) {
    if (entry.symbol == symbol && entry.operands == operands) return entry.precedence;
  }
  return Precedence::none;
}

constexpr Precedence infix_precedence(std::string_view symbol) { return precedence_of(symbol, 2); }

/// An operand needs brackets unless it binds tighter than these. Comparisons do not chain, powers group to the right,
/// and the rest to the left.
constexpr Precedence left_context(Precedence own) {
  return own == Precedence::comparison || own == Precedence::power ? own
                                                                   : static_cast<Precedence>(static_cast<int>(own) - 1);
}
constexpr Precedence right_context(Precedence own) { return own == Precedence::power ? Precedence::sign : own; }

}  // namespace arrayjit::language
