#pragma once

#include <cstdint>
#include <string_view>

#include "language/ir/source.hpp"

namespace arrayjit::language {

struct Token {
  enum class Kind : std::uint8_t { name, number, symbol, newline, end };

  Kind kind;
  std::string_view text;  ///< Points into the source. `and`, `or` and `not` are symbols.
  Location place;
};

/// Splits a program into tokens. A copy reads ahead without moving the original.
class Lexer {
public:
  explicit Lexer(const Source& source) : source_(&source) {}

  /// Skips comments, and newlines inside `()` and `[]`.
  Token next();

private:
  std::string_view rest() const { return std::string_view(source_->text).substr(offset_); }
  Token take(Token::Kind kind, std::size_t length);
  void skip_blanks();
  Token word();
  Token number();
  Token symbol();

  const Source* source_;
  std::uint32_t offset_ = 0;
  int open_brackets_ = 0;
};

}  // namespace arrayjit::language
