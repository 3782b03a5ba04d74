#include "language/syntax/tokens.hpp"

#include <utility>

#include "language/fail.hpp"
#include "language/limits.hpp"

namespace arrayjit::language {

Token Tokens::take() { return std::exchange(next_, lexer_.next()); }

bool Tokens::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

Token Tokens::expect_name() {
  if (at("and") || at("or") || at("not"))
    fail(*source_, next_.place, "'{}' is reserved, so it cannot be a name", next_.text);
  if (!at(Token::Kind::name)) expected("a name");
  return take();
}

void Tokens::close(const Token& opening) {
  const std::string_view closing = opening.text == "(" ? ")" : opening.text == "[" ? "]" : "}";
  if (accept(closing)) return;
  // An open bracket hides newlines, so the parser stumbles on a later statement that is not at fault.
  const std::size_t previous = source_->text.find_last_not_of(" \t", next_.place.offset - 1);
  if (at(Token::Kind::end) || source_->text[previous] == '\n') {
    fail(*source_, opening.place, "this '{}' is not closed", opening.text);
  }
  expected(fmt::format("'{}'", closing));
}

void Tokens::expected(std::string_view what) const {
  std::string found = fmt::format("'{}'", next_.text.substr(0, max_name_bytes));
  if (at(Token::Kind::newline)) found = "the end of the line";
  if (at(Token::Kind::end)) found = "the end of the program";
  fail(*source_, next_.place, "expected {}, but found {}", what, found);
}

}  // namespace arrayjit::language
