#include <set>
#include <utility>

#include "core/nearest.hpp"
#include "core/types.hpp"
#include "language/check/resolve.hpp"
#include "language/fail.hpp"
#include "language/language.hpp"
#include "language/limits.hpp"
#include "language/syntax/parse_term.hpp"
#include "language/syntax/text.hpp"

namespace arrayjit::language {
namespace {

/// Takes `=`, `+=`, `max=` and the like, and gives what comes before the `=`.
std::optional<std::string> accept_assignment(Lexer& tokens) {
  if (tokens.accept("=")) return "";
  for (std::string symbol : {"+", "-", "*", "/", "&", "|", "^", "<<", ">>"}) {
    if (tokens.accept(symbol + "=")) return symbol;
  }
  if (!tokens.at("max") && !tokens.at("min")) return std::nullopt;
  Lexer ahead = tokens;
  const Token function = ahead.take();
  if (!ahead.accept("=")) return std::nullopt;
  tokens = ahead;
  return std::string(function.text);
}

std::optional<Declaration::Kind> declared_by(std::string_view word) {
  for (const auto& [keyword, kind] : declaration_keywords) {
    if (keyword == word) return kind;
  }
  return std::nullopt;
}

constexpr std::pair<std::string_view, std::string_view> absent_keywords[] = {
    {"break", "put the condition in a 'while'"},
    {"continue", "put the rest of the round in an 'if'"},
    {"elif", "write 'else if'"},
    {"return", "assign the results that follow '->'"}};

Location place_of(const StatementSyntax& statement) {
  if (const auto* control = std::get_if<Control>(&statement)) return control->place;
  const auto* call = std::get_if<Call>(&statement);
  return (call != nullptr ? call->results[0] : std::get<Assignment>(statement)).target.place;
}

class ProgramParser {
public:
  explicit ProgramParser(Source source)
      : syntax_{std::make_shared<const Source>(std::move(source)), {}}, tokens_(*syntax_.source) {}

  Syntax program() && {
    RoutineSyntax main{"main", {}};
    statements(main.body);
    if (!tokens_.at(Token::Kind::end)) tokens_.expected("a statement");
    if (syntax_.routines.empty()) {
      syntax_.routines.push_back(std::move(main));
    } else if (!main.body.empty()) {
      fail(*syntax_.source, place_of(main.body[0]), "in a program with routines, every assignment goes inside one");
    }
    return std::move(syntax_);
  }

private:
  bool at_separator() const { return tokens_.at(Token::Kind::newline) || tokens_.at(";"); }
  bool at_end_of_block() const { return tokens_.at(Token::Kind::end) || tokens_.at("}"); }

  void statements(BlockSyntax& block) {
    while (true) {
      while (at_separator()) tokens_.take();
      if (at_end_of_block()) return;
      if (const auto kind = control_ahead()) {
        block.emplace_back(control(*kind));
        continue;
      }
      if (!at_keyword()) {
        block.push_back(assignment());
      } else if (tokens_.at("def")) {
        if (!function()) continue;
      } else if (tokens_.at("routine")) {
        routine();
        continue;
      } else {
        declaration();
      }
      if (!at_separator() && !at_end_of_block()) tokens_.expected("the end of the statement");
    }
  }

  /// Keywords are not reserved: a word is one only if a name follows it.
  bool at_keyword() const {
    if (!tokens_.at("routine") && !tokens_.at("def") && !declared_by(tokens_.peek().text)) return false;
    Lexer ahead = tokens_;
    const Token word = ahead.take();
    if (ahead.at("[") || ahead.at(",")) return false;
    const bool is_name = ahead.at(Token::Kind::name);
    // `size max = 3` declares a size, unless there is a scalar called `size` to update.
    return !accept_assignment(ahead) || (is_name && word.text != "def" && !arrays_.contains(word.text));
  }

  std::optional<Control::Kind> control_ahead() const {
    const auto* entry = std::ranges::find(control_keywords, tokens_.peek().text, [](auto row) { return row.first; });
    if (entry == control_keywords.end()) return std::nullopt;
    Lexer ahead = tokens_;
    ahead.take();
    return ahead.at("[") || ahead.at(",") || accept_assignment(ahead) ? std::nullopt : std::optional(entry->second);
  }

  Control control(Control::Kind kind) {
    const Location place = tokens_.take().place;
    if (++control_depth_ > max_control_depth)
      fail(*syntax_.source, place, "loops and branches may be nested up to {} deep", max_control_depth);
    const bool counts = kind == Control::Kind::for_loop;
    Control result{
        kind,  place, {{Term::Kind::literal, place}, "", counts ? parse_counter(tokens_) : parse_term(tokens_)},
        false, {},    {}};
    result.is_reversed = counts && tokens_.accept("reversed");
    if (tokens_.at("=")) fail(*syntax_.source, tokens_.peek().place, "'=' assigns; to compare, write '=='");
    braces(result.body);
    if (kind == Control::Kind::branch && accept_else()) {
      tokens_.at("if") ? void(result.otherwise.emplace_back(control(kind))) : braces(result.otherwise);
    }
    --control_depth_;
    return result;
  }

  /// It may stand on a line of its own.
  bool accept_else() {
    Lexer ahead = tokens_;
    while (ahead.at(Token::Kind::newline)) ahead.take();
    if (!ahead.accept("else") || !(ahead.at("{") || ahead.at("if") || ahead.at(Token::Kind::newline))) return false;
    tokens_ = ahead;
    return true;
  }

  void braces(BlockSyntax& block) {
    while (tokens_.at(Token::Kind::newline)) tokens_.take();
    const Token opening = tokens_.peek();
    tokens_.expect("{");
    statements(block);
    tokens_.close(opening);
  }

  void routine() {
    const Token keyword = tokens_.take();
    if (control_depth_ > 0) fail(*syntax_.source, keyword.place, "a routine cannot be inside a loop or a branch");
    if (function_) fail(*syntax_.source, keyword.place, "a routine cannot be inside a function; is a '}}' missing?");
    if (in_routine_) fail(*syntax_.source, keyword.place, "routines do not nest; is a '}}' missing?");
    const Token name = tokens_.expect_name();
    RoutineSyntax block{std::string(name.text), name.place};
    in_routine_ = true;
    braces(block.body);
    in_routine_ = false;
    syntax_.routines.push_back(std::move(block));
  }

  /// Gives whether it is a formula.
  bool function() {
    const Token keyword = tokens_.take();
    if (function_) fail(*syntax_.source, keyword.place, "functions do not nest; is a '}}' missing?");
    if (control_depth_ > 0) fail(*syntax_.source, keyword.place, "a function cannot be inside a loop or a branch");
    const Token name = tokens_.expect_name();
    function_ = Syntax{syntax_.source, {}, {}, {{std::string(name.text), name.place}}};
    const Token opening = tokens_.peek();
    tokens_.expect("(");
    while (!tokens_.at(")")) {
      formal(Declaration::Kind::in);
      if (!tokens_.accept(",")) break;
    }
    tokens_.close(opening);
    BlockSyntax& body = function_->routines[0].body;
    const bool is_formula = tokens_.accept("=");
    if (is_formula) {
      body.emplace_back(Assignment{{Term::Kind::literal, name.place}, "", parse_term(tokens_)});
    } else {
      if (!tokens_.accept("->")) tokens_.expected("'=' and a formula, or '->' and the names of results");
      do formal(Declaration::Kind::out);
      while (tokens_.accept(","));
      braces(body);
    }
    syntax_.functions.push_back({*std::exchange(function_, std::nullopt)});
    return is_formula;
  }

  /// A parameter or a result.
  void formal(Declaration::Kind kind) {
    const Token name = tokens_.expect_name();
    Declaration& declared = function_->declarations.emplace_back(Declaration{kind, std::string(name.text), name.place});
    if (!tokens_.accept(":")) return;
    declared.type = type();
    declared.shape = parse_shape(tokens_);
  }

  void declaration() {
    const Token keyword = tokens_.take();
    Declaration shared{*declared_by(keyword.text), {}, {}};
    if (function_ && shared.kind != Declaration::Kind::tmp)
      fail(*syntax_.source, keyword.place, "a function may declare only tmp arrays; '{}' goes outside it",
           keyword.text);
    std::vector<Token> names{tokens_.expect_name()};
    while (tokens_.accept(",")) names.push_back(tokens_.expect_name());

    const Location start = tokens_.peek().place;
    if (!shared.is_array()) {
      tokens_.expect(shared.kind == Declaration::Kind::size ? "=" : "<");
      shared.value = parse_term(tokens_);
    } else {
      if (tokens_.accept(":")) {
        shared.type = type();
        shared.shape = parse_shape(tokens_);
      }
      if (tokens_.accept("=")) shared.value = parse_term(tokens_);
    }
    // Each name gets a copy, so a short text could ask for any amount of memory.
    declared_bytes_ += names.size() * (tokens_.peek().place.offset - start.offset);
    if (declared_bytes_ > max_program_bytes) {
      fail(*syntax_.source, start, "written out for each name, the declarations have more than {} bytes",
           max_program_bytes);
    }
    for (const Token& name : names) {
      shared.name = name.text;
      shared.place = name.place;
      if (shared.is_array()) arrays_.insert(shared.name);
      (function_ ? *function_ : syntax_).declarations.push_back(shared);
    }
  }

  DType type() {
    if (!tokens_.at(Token::Kind::name)) tokens_.expected("a type");
    const Token name = tokens_.take();
    if (const std::optional<DType> type = dtype_named(name.text)) return *type;
    std::string known;
    for (const TypeTraits& traits : type_traits) known += fmt::format(" {}", traits.name);
    fail(*syntax_.source, name.place, "unknown type '{}'; the types are{}", name.text, known);
  }

  Call several_results(Term first) {
    std::vector<Assignment> results;
    const Term nothing{Term::Kind::literal, first.place};
    results.push_back({std::move(first), "", nothing});
    while (tokens_.accept(",")) results.push_back({parse_target(tokens_), "", nothing});
    tokens_.expect("=");
    for (const Assignment& result : results) arrays_.insert(result.target.name);
    return {{nothing, "", parse_term(tokens_)}, std::move(results), {}};
  }

  StatementSyntax assignment() {
    if (!tokens_.at(Token::Kind::name)) tokens_.expected("a statement");
    Term target = parse_target(tokens_);
    if (tokens_.at(",")) return several_results(std::move(target));
    std::optional<std::string> update = accept_assignment(tokens_);
    if (!update && target.name == "else") fail(*syntax_.source, target.place, "this 'else' follows no 'if'");
    for (const auto& [word, advice] : absent_keywords) {
      if (!update && target.name == word) fail(*syntax_.source, target.place, "there is no '{}'; {}", word, advice);
    }
    if (!update && target.operands.empty() && tokens_.at(Token::Kind::name)) {
      std::vector<std::string> keywords{"routine", "def"};
      for (const auto& [keyword, kind] : control_keywords) keywords.emplace_back(keyword);
      for (const auto& [keyword, kind] : declaration_keywords) keywords.emplace_back(keyword);
      fail(*syntax_.source, target.place, "unknown keyword '{}'{}", target.name, did_you_mean(target.name, keywords));
    }
    if (!update) tokens_.expected("one of = += -= *= /= &= |= ^= max= min=");
    arrays_.insert(target.name);
    return Assignment{std::move(target), std::move(*update), parse_term(tokens_)};
  }

  Syntax syntax_;
  Lexer tokens_;
  std::set<std::string, std::less<>> arrays_;  ///< Declared or assigned so far.
  std::size_t declared_bytes_ = 0;
  std::size_t control_depth_ = 0;
  bool in_routine_ = false;
  std::optional<Syntax> function_;  ///< The one being read.
};

}  // namespace

std::shared_ptr<const Syntax> parse(Source source) {
  return resolve(ProgramParser(normalized(std::move(source))).program());
}

}  // namespace arrayjit::language
