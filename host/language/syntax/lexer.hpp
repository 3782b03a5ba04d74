#pragma once

#include <cstdint>
#include <string_view>

#include "language/syntax/syntax.hpp"

namespace arrayjit::language {

struct Token {
  enum class Kind : std::uint8_t { name, number, symbol, newline, end };

  Kind kind;
  std::string_view text;  ///< Points into the source. `and`, `or` and `not` are symbols.
  Location place;
};

/// 16 after `0x`, 2 after `0b`, and otherwise 10.
int base_of(std::string_view number);

/// A parser's position among the tokens of a program. It skips comments, and newlines inside `()` and `[]`. A copy
/// reads ahead without moving the original.
class Lexer {
public:
  explicit Lexer(const Source& source) : source_(&source), next_(scan()) {}

  const Source& source() const { return *source_; }
  const Token& peek() const { return next_; }
  bool at(Token::Kind kind) const { return next_.kind == kind; }
  bool at(std::string_view text) const { return next_.text == text; }

  Token take();
  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Token expect_name();
  /// Takes the partner of the bracket `opening`.
  void close(const Token& opening);

  /// Throws "expected `what`, but found" the next token.
  [[noreturn]] void expected(std::string_view what) const;

private:
  std::string_view rest() const { return std::string_view(source_->text).substr(offset_); }
  Token scan();
  Token cut(Token::Kind kind, std::size_t length);
  void skip_blanks();
  Token word();
  Token number();
  Token symbol();

  const Source* source_;
  std::uint32_t offset_ = 0;
  int open_brackets_ = 0;
  Token next_;
};

}  // namespace arrayjit::language
