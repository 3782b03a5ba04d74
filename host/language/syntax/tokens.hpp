#pragma once

#include <string_view>

#include "language/syntax/lexer.hpp"

namespace arrayjit::language {

/// A parser's position in a program. A copy reads ahead without moving the original.
class Tokens {
public:
  explicit Tokens(const Source& source) : source_(&source), lexer_(source), next_(lexer_.next()) {}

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
  const Source* source_;
  Lexer lexer_;
  Token next_;
};

}  // namespace arrayjit::language
