#include "language/syntax/parse_term.hpp"

#include <charconv>
#include <utility>

#include "language/fail.hpp"
#include "language/limits.hpp"
#include "language/syntax/precedence.hpp"

namespace arrayjit::language {
namespace {

/// In brackets that introduce indices, `i < N` is a name and its limit, not a comparison.
void read_limits(std::vector<Term>& subscripts) {
  for (Term& term : subscripts) {
    if (term.kind != Term::Kind::call || term.name != "<" || term.operands[0].kind != Term::Kind::name) continue;
    Term index = std::move(term.operands[0]);
    index.add(std::move(term.operands[1]));
    term = std::move(index);
  }
}

class TermParser {
public:
  explicit TermParser(Lexer& tokens) : tokens_(tokens) {}

  /// Takes in only the operators that bind tighter than `context`.
  Term expression(Precedence context = Precedence::none) {
    if (++nesting_ > max_nesting) {
      fail(tokens_.source(), tokens_.peek().place,
           "this expression is nested more than {} deep; split it into several statements", max_nesting);
    }
    Term term = prefixed(context);
    while (infix_precedence(tokens_.peek().text) > context) term = infix(std::move(term));
    --nesting_;
    return term;
  }

  /// The expressions between the next token, which is a bracket, and its partner.
  std::vector<Term> list() {
    const Token opening = tokens_.take();
    const std::string_view closing = opening.text == "(" ? ")" : "]";
    std::vector<Term> items;
    while (!tokens_.at(closing)) {
      items.push_back(expression());
      if (!tokens_.accept(",")) break;
    }
    tokens_.close(opening);
    return items;
  }

  Term node(Term::Kind kind, const Token& token, std::vector<Term> operands) const {
    Term term{kind, token.place, std::string(token.text)};
    for (Term& operand : operands) term.add(std::move(operand));
    if (term.depth > max_depth) {
      fail(tokens_.source(), token.place,
           "this expression is more than {} operations deep; split it into several statements", max_depth);
    }
    return term;
  }

private:
  Term infix(Term left) {
    const Token symbol = tokens_.take();
    const Precedence precedence = infix_precedence(symbol.text);
    std::vector<Term> operands;
    operands.push_back(std::move(left));
    operands.push_back(expression(right_context(precedence)));
    if (precedence == Precedence::comparison && infix_precedence(tokens_.peek().text) == precedence) {
      fail(tokens_.source(), tokens_.peek().place, "comparisons do not chain; write 'a < b and b < c'");
    }
    return node(Term::Kind::call, symbol, std::move(operands));
  }

  Term prefixed(Precedence context) {
    const Precedence precedence = precedence_of(tokens_.peek().text, 1);
    if (precedence == Precedence::none || precedence < context) return primary();
    const Token symbol = tokens_.take();
    // The lowest i64 has no positive counterpart to negate.
    if (symbol.text == "-" && tokens_.accept("9223372036854775808"))
      return literal(symbol.place, "-9223372036854775808");
    std::vector<Term> operands;
    operands.push_back(expression(precedence));
    return node(Term::Kind::call, symbol, std::move(operands));
  }

  Term primary() {
    if (tokens_.at(Token::Kind::name)) return named();
    if (!tokens_.at(Token::Kind::number) && !tokens_.at("(")) tokens_.expected("a value");
    const Token token = tokens_.take();
    if (token.kind == Token::Kind::number) return literal(token.place, token.text);
    Term inner = expression();
    tokens_.close(token);
    return inner;
  }

  Term named() {
    const Token name = tokens_.take();
    if (tokens_.at("(")) return node(Term::Kind::call, name, list());
    if (!tokens_.at("[")) return node(Term::Kind::name, name, {});
    std::vector<Term> operands = list();
    if (tokens_.at("["))
      fail(tokens_.source(), tokens_.peek().place, "subscripts go in one pair of brackets: {}[i, j]", name.text);
    if (!tokens_.at("(")) return node(Term::Kind::element, name, std::move(operands));
    read_limits(operands);
    operands.push_back(primary());
    return node(Term::Kind::reduction, name, std::move(operands));
  }

  Term literal(Location place, std::string_view text) const {
    const auto read = [&](auto number, std::string_view type) {
      if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
        fail(tokens_.source(), place, "this number is outside the range of {}", type);
      }
      return Term{.kind = Term::Kind::literal, .place = place, .value = number};
    };
    return text.find_first_of(".eE") == std::string_view::npos ? read(std::int64_t{}, "i64") : read(double{}, "f64");
  }

  Lexer& tokens_;
  std::size_t nesting_ = 0;
};

}  // namespace

Term parse_term(Lexer& tokens) { return TermParser(tokens).expression(); }

std::vector<Term> parse_shape(Lexer& tokens) {
  return tokens.at("[") ? TermParser(tokens).list() : std::vector<Term>{};
}

Term parse_target(Lexer& tokens) {
  const Token name = tokens.expect_name();
  std::vector<Term> subscripts = parse_shape(tokens);
  read_limits(subscripts);
  return TermParser(tokens).node(Term::Kind::element, name, std::move(subscripts));
}

}  // namespace arrayjit::language
