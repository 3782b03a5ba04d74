#include "language/syntax/lexer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.hpp"
#include "language/fail.hpp"
#include "language/limits.hpp"
#include "language/syntax/text.hpp"

namespace arrayjit::language {
namespace {

/// Longer ones first.
constexpr auto symbols =
    std::to_array<std::string_view>({"<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=", "*=",
                                     "/=",  "&=",  "|=", "^=", "->", "+",  "-",  "*",  "/",  "%",  "&",  "|",  "^",
                                     "~",   "<",   ">",  "=",  "(",  ")",  "[",  "]",  "{",  "}",  ",",  ":",  ";"});

struct Advice {
  std::string_view written;
  std::string_view meant;
};

/// Habits from other languages, and what a word processor makes of operators.
constexpr auto advice = std::to_array<Advice>({{"&&", "and"},
                                               {"||", "or"},
                                               {"!", "not"},
                                               {"?", "where(c, a, b)"},
                                               {"@", "sum[k](a[i, k] * b[k, j])"},
                                               {"\u2212", "-"},
                                               {"\u2013", "-"},
                                               {"\u00d7", "*"},
                                               {"\u00b7", "*"},
                                               {"\u00b2", "** 2"}});

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }

std::size_t word_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    const Character next = first_character(text.substr(length));
    if (!is_letter(next.code) && !is_digit(next.code) && next.code != '_') break;
    length += next.bytes;
  }
  return length;
}

bool is_one_of(std::string_view text, std::size_t at, std::string_view set) {
  return at < text.size() && set.find(text[at]) != std::string_view::npos;
}

/// The end of the digits that start at `from`.
std::size_t skip_digits(std::string_view text, std::size_t from, int base = 10) {
  return std::min(text.find_first_not_of(base == 16  ? "0123456789abcdefABCDEF"
                                         : base == 2 ? "01"
                                                     : "0123456789",
                                         from),
                  text.size());
}

std::size_t number_length(std::string_view text) {
  if (const int base = base_of(text); base != 10 && skip_digits(text, 2, base) > 2) return skip_digits(text, 2, base);
  std::size_t length = skip_digits(text, 0);
  if (is_one_of(text, length, ".")) length = skip_digits(text, length + 1);
  if (is_one_of(text, length, "eE")) {
    const std::size_t exponent = length + (is_one_of(text, length + 1, "+-") ? 2 : 1);
    if (skip_digits(text, exponent) > exponent) length = skip_digits(text, exponent);
  }
  return length + (is_one_of(text, length, "jJ") ? 1 : 0);
}

}  // namespace

int base_of(std::string_view number) {
  if (!number.starts_with('0')) return 10;
  return is_one_of(number, 1, "xX") ? 16 : is_one_of(number, 1, "bB") ? 2 : 10;
}

Token Lexer::take() { return std::exchange(next_, scan()); }

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

Token Lexer::expect_name() {
  if (at("and") || at("or") || at("not"))
    fail(*source_, next_.place, "'{}' is reserved, so it cannot be a name", next_.text);
  if (!at(Token::Kind::name)) expected("a name");
  return take();
}

void Lexer::close(const Token& opening) {
  const std::string_view closing = opening.text == "(" ? ")" : opening.text == "[" ? "]" : "}";
  if (accept(closing)) return;
  // An open bracket hides newlines, so the parser stumbles on a later statement that is not at fault.
  const std::size_t previous = source_->text.find_last_not_of(" \t", next_.place.offset - 1);
  if (at(Token::Kind::end) || source_->text[previous] == '\n') {
    fail(*source_, opening.place, "this '{}' is not closed", opening.text);
  }
  expected(fmt::format("'{}'", closing));
}

void Lexer::expected(std::string_view what) const {
  std::string found = fmt::format("'{}'", next_.text.substr(0, max_name_bytes));
  if (at(Token::Kind::newline)) found = "the end of the line";
  if (at(Token::Kind::end)) found = "the end of the program";
  fail(*source_, next_.place, "expected {}, but found {}", what, found);
}

Token Lexer::scan() {
  skip_blanks();
  const std::string_view text = rest();
  if (text.empty()) return cut(Token::Kind::end, 0);
  if (text[0] == '\n') return cut(Token::Kind::newline, 1);
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) return number();
  return word_length(text) > 0 ? word() : symbol();
}

Token Lexer::cut(Token::Kind kind, std::size_t length) {
  const Token token{kind, rest().substr(0, length), {offset_}};
  offset_ += length;
  return token;
}

void Lexer::skip_blanks() {
  for (std::string_view text = rest(); !text.empty(); text = rest()) {
    if (text[0] == '#') {
      offset_ += std::min(text.find('\n'), text.size());
    } else if (text[0] == ' ' || text[0] == '\t' || (text[0] == '\n' && open_brackets_ > 0)) {
      ++offset_;
    } else {
      return;
    }
  }
}

Token Lexer::word() {
  Token token = cut(Token::Kind::name, word_length(rest()));
  check_name(*source_, token.place, token.text);
  if (token.text == "and" || token.text == "or" || token.text == "not") token.kind = Token::Kind::symbol;
  return token;
}

Token Lexer::number() {
  const std::string_view text = rest();
  const std::size_t length = number_length(text);
  if (is_one_of(text, length, ".") || word_length(text.substr(length)) > 0) {
    fail(*source_, {offset_},
         "malformed number; numbers look like 12, 0.5, 1e-3, 0xff and 2j, and a product needs its '*'");
  }
  return cut(Token::Kind::number, length);
}

Token Lexer::symbol() {
  const std::string_view text = rest();
  for (const auto& [written, meant] : advice) {
    if (text.starts_with(written) && !text.starts_with("!="))
      fail(*source_, {offset_}, "unexpected '{}'; did you mean '{}'?", written, meant);
  }
  for (const std::string_view symbol : symbols) {
    if (!text.starts_with(symbol)) continue;
    if (symbol == "(" || symbol == "[") ++open_brackets_;
    if (symbol == ")" || symbol == "]") --open_brackets_;
    return cut(Token::Kind::symbol, symbol.size());
  }
  const std::uint32_t code = first_character(text).code;
  if (code > ' ' && code < 0x7f) fail(*source_, {offset_}, "unexpected '{}'", text[0]);
  fail(*source_, {offset_}, "unexpected character U+{:04X}", code);
}

}  // namespace arrayjit::language
