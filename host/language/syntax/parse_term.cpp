#include "language/syntax/parse_term.hpp"

#include <charconv>
#include <limits>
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
  Term expression(Precedence context = Precedence::none, bool may_be_range = false) {
    if (++nesting_ > max_nesting) {
      fail(tokens_.source(), tokens_.peek().place,
           "this expression is nested more than {} deep; split it into several statements", max_nesting);
    }
    Term term = prefixed(context);
    while (infix_precedence(tokens_.peek().text) > context) term = infix(std::move(term), may_be_range);
    --nesting_;
    return term;
  }

  /// The expressions between the next token, which is a bracket, and its partner.
  std::vector<Term> list() {
    const Token opening = tokens_.take();
    const std::string_view closing = opening.text == "(" ? ")" : "]";
    std::vector<Term> items;
    while (!tokens_.at(closing)) {
      items.push_back(expression(Precedence::none, opening.text == "["));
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
  /// The rest of `start <= index < end`, whose first comparison has been read.
  Term range(const Token& symbol, Term start, const Term& index) {
    if (tokens_.at("<="))
      fail(tokens_.source(), tokens_.peek().place, "a range ends before its upper bound; write '< ... + 1'");
    tokens_.take();
    std::vector<Term> bounds;
    bounds.push_back(expression(Precedence::comparison));
    bounds.push_back(std::move(start));
    if (infix_precedence(tokens_.peek().text) != Precedence::none) refuse_chain();
    Term ranged = node(Term::Kind::name, {Token::Kind::name, index.name, index.place}, std::move(bounds));
    ranged.skips_start = symbol.text == "<";
    return ranged;
  }

  [[noreturn]] void refuse_chain() const {
    fail(tokens_.source(), tokens_.peek().place, "comparisons do not chain; write 'a < b and b < c'");
  }

  Term infix(Term left, bool may_be_range) {
    const Token symbol = tokens_.take();
    const Precedence precedence = infix_precedence(symbol.text);
    std::vector<Term> operands;
    operands.push_back(std::move(left));
    operands.push_back(expression(right_context(precedence)));
    if (precedence == Precedence::comparison && infix_precedence(tokens_.peek().text) == precedence) {
      const bool ascends = symbol.text.starts_with('<') && tokens_.peek().text.starts_with('<');
      if (!may_be_range || !ascends || operands[1].kind != Term::Kind::name) refuse_chain();
      return range(symbol, std::move(operands[0]), operands[1]);
    }
    return node(Term::Kind::call, symbol, std::move(operands));
  }

  Term prefixed(Precedence context) {
    const Precedence precedence = precedence_of(tokens_.peek().text, 1);
    if (precedence == Precedence::none || precedence < context) return primary();
    const Token symbol = tokens_.take();
    // The lowest i64 has no positive counterpart to negate.
    if (symbol.text == "-" && tokens_.accept("9223372036854775808"))
      return {.kind = Term::Kind::literal, .place = symbol.place, .value = std::numeric_limits<std::int64_t>::min()};
    std::vector<Term> operands;
    operands.push_back(expression(precedence));
    return node(Term::Kind::call, symbol, std::move(operands));
  }

  Term primary() {
    if (tokens_.at(Token::Kind::name)) return named();
    if (!tokens_.at(Token::Kind::number) && !tokens_.at("(")) tokens_.expected("a value");
    const Token token = tokens_.take();
    if (token.kind == Token::Kind::number) return literal(token);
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
    Term reduction = node(Term::Kind::reduction, name, std::move(operands));
    if (!is_sort(name.text)) return reduction;
    std::vector<Term> ranks = tokens_.at("[") ? list() : std::vector<Term>{};
    if (ranks.size() != 1)
      fail(tokens_.source(), name.place, "{0} takes one subscript, the rank: {0}[j](...)[r]", name.text);
    ranks.insert(ranks.begin(), std::move(reduction));
    return node(Term::Kind::ranked, name, std::move(ranks));
  }

  Term literal(const Token& number) const {
    std::string_view text = number.text;
    const auto read = [&](auto value, std::string_view type, auto... base) {
      if (std::from_chars(text.data(), text.data() + text.size(), value, base...).ec != std::errc{}) {
        fail(tokens_.source(), number.place, "this number is outside the range of {}", type);
      }
      return value;
    };
    Term term{Term::Kind::literal, number.place};
    if (const int base = base_of(text); base != 10 || text.find_first_of(".eEjJ") == std::string_view::npos) {
      text.remove_prefix(base == 10 ? 0 : 2);
      term.value = whole_literal(read(std::uint64_t{}, "u64", base));
    } else if (text.ends_with('j') || text.ends_with('J')) {
      term.value = std::complex<double>(0, read(double{}, "f64"));
    } else {
      term.value = read(double{}, "f64");
    }
    return term;
  }

  Lexer& tokens_;
  std::size_t nesting_ = 0;
};

}  // namespace

Term parse_term(Lexer& tokens) { return TermParser(tokens).expression(); }

std::vector<Term> parse_shape(Lexer& tokens) {
  return tokens.at("[") ? TermParser(tokens).list() : std::vector<Term>{};
}

Term parse_counter(Lexer& tokens) {
  std::vector<Term> one;
  one.push_back(TermParser(tokens).expression(Precedence::none, true));
  read_limits(one);
  if (one[0].kind != Term::Kind::name || one[0].operands.empty())
    fail(tokens.source(), start_of(one[0]),
         "expected a variable with its range, as in 'for t < T' or 'for 1 <= t < T'");
  one[0].kind = Term::Kind::counter;
  return std::move(one[0]);
}

Term parse_target(Lexer& tokens) {
  const Token name = tokens.expect_name();
  std::vector<Term> subscripts = parse_shape(tokens);
  read_limits(subscripts);
  return TermParser(tokens).node(Term::Kind::element, name, std::move(subscripts));
}

}  // namespace arrayjit::language
