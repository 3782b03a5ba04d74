#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "core/stack.hpp"
#include "language/builder/draft.hpp"
#include "language/check/resolve.hpp"
#include "language/fail.hpp"
#include "language/language.hpp"
#include "language/limits.hpp"
#include "language/syntax/precedence.hpp"
#include "language/syntax/text.hpp"

namespace arrayjit::language {
namespace {

using build::detail::Access;
using Formula = build::Expr;

/// Gives out names that differ from each other and from the constants', so that `resolve` takes none for another.
class UniqueNames {
public:
  /// The names of `outer` are taken too.
  explicit UniqueNames(const UniqueNames* outer = nullptr) : outer_(outer) {}

  void reserve(const std::string& name) { taken_.insert(name); }

  std::string like(const std::string& wanted) {
    std::string name = wanted;
    while (is_taken(name)) name = fmt::format("{}_{}", wanted, ++repeats_[wanted] + 1);
    reserve(name);
    return name;
  }

private:
  bool is_taken(const std::string& name) const {
    return taken_.contains(name) || (outer_ != nullptr ? outer_->is_taken(name) : constant_named(name).has_value());
  }

  const UniqueNames* outer_;
  std::set<std::string> taken_;
  std::map<std::string, std::size_t> repeats_;
};

/// In quotes unless it is a word, and on one line.
std::string shown_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return is_letter(c) || c >= 0x80 || c == '_' || (c >= '0' && c <= '9'); };
  if (!name.empty() && (name[0] < '0' || name[0] > '9') && std::all_of(name.begin(), name.end(), is_plain)) {
    return std::string(name);
  }
  std::string text = "\"";
  for (const unsigned char c : name) text += c < ' ' ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  return text + '"';
}

std::string shown_constant(const Literal& value) {
  std::string text = std::visit([](auto number) { return fmt::format("{}", number); }, value);
  const bool looks_whole = text.find_first_not_of("-0123456789") == std::string::npos;
  return std::holds_alternative<double>(value) && looks_whole ? text + ".0" : text;
}

/// Makes the syntax of a draft, and along with it the text that its places point into. The text is never parsed.
class DraftWriter {
  using Draft = build::detail::Draft;
  using Node = build::detail::Node;

public:
  explicit DraftWriter(std::string source_name) : source_{std::move(source_name), {}} {}

  Syntax program(const Draft& draft) && {
    name_declarations(draft);
    Syntax syntax;
    for (const Draft::Declaration& declared : draft.declarations) syntax.declarations.push_back(declaration(declared));
    for (const Draft::Routine& drafted : draft.routines) syntax.routines.push_back(routine(drafted));
    syntax.source = std::make_shared<const Source>(std::move(source_));
    return syntax;
  }

private:
  /// Callers use the parameters' names, so only intermediates give way.
  void name_declarations(const Draft& draft) {
    for (const Draft::Declaration& declared : draft.declarations) {
      if (declared.kind != Declaration::Kind::tmp) program_names_.reserve(Access::node(declared.symbol).name);
    }
    for (const Draft::Declaration& declared : draft.declarations) {
      const Node& symbol = Access::node(declared.symbol);
      declared_[&symbol] = declared.kind == Declaration::Kind::tmp ? program_names_.like(symbol.name) : symbol.name;
    }
  }

  Declaration declaration(const Draft::Declaration& drafted) {
    write(fmt::format("{} ", keywords[static_cast<std::size_t>(drafted.kind)]));
    Term name = symbol(Access::node(drafted.symbol));
    Declaration declared{drafted.kind, std::move(name.name), name.place, drafted.type};
    if (drafted.type) write(fmt::format(": {}", name_of(*drafted.type)));
    if (!drafted.shape.empty()) {
      declared.shape = list('[', std::span(drafted.shape), [&](const Formula& extent) { return term(extent); });
    }
    if (drafted.value) {
      write(drafted.kind == Declaration::Kind::index ? " < " : " = ");
      declared.value = term(*drafted.value);
    }
    write("\n");
    return declared;
  }

  RoutineSyntax routine(const Draft::Routine& drafted) {
    RoutineSyntax block{drafted.name.value_or("main"), {}};
    if (drafted.name) {
      write("routine ");
      block.place = write_name(block.name, block.name);
      write(" {\n");
    }
    for (const Draft::Assignment& statement : drafted.assignments) {
      if (drafted.name) write("  ");
      block.assignments.push_back(assignment(statement));
    }
    if (drafted.name) write("}\n");
    return block;
  }

  Assignment assignment(const Draft::Assignment& drafted) {
    statement_names_ = UniqueNames(&program_names_);
    indices_.clear();
    ranged_.clear();
    Term target = element(Access::node(drafted.target), true);
    check_ranges_are_written(target);
    write(fmt::format(" {}= ", drafted.update));
    Term value = term(drafted.value);
    write("\n");
    return {std::move(target), drafted.update, std::move(value)};
  }

  /// The language has no place for the range of an index that is only part of a target's subscript.
  void check_ranges_are_written(const Term& target) const {
    for (const auto& [index, mention] : indices_) {
      if (index->operands.empty() || ranged_.contains(index)) continue;
      fail(source_, mention.place, "index {} has a limit, so it must be a whole subscript of {}", mention.name,
           target.name);
    }
  }

  /// In brackets unless it binds tighter than `context`.
  Term term(const Formula& formula, Precedence context = Precedence::none) {
    const Node& node = Access::node(formula);
    switch (node.kind) {
      case Term::Kind::literal:
        return {.kind = node.kind, .place = write(shown_constant(node.value)), .value = node.value};
      case Term::Kind::index: return index(node);
      case Term::Kind::element: return element(node, false);
      case Term::Kind::call: return call(node, context);
      case Term::Kind::reduction: return reduction(node);
      default: return symbol(node);
    }
  }

  Term symbol(const Node& node) {
    const auto found = declared_.find(&node);
    if (found == declared_.end()) {
      fail(source_, write_name(node.name, node.name), "{} was declared by another program", node.name);
    }
    return {Term::Kind::name, write_name(found->second, node.name), found->second};
  }

  Term index(const Node& node) {
    auto found = indices_.find(&node);
    if (found == indices_.end())
      found = indices_.emplace(&node, Mention{statement_names_.like(node.name), end()}).first;
    return {Term::Kind::name, write_name(found->second.name, node.name), found->second.name};
  }

  /// In a place that may introduce an index, where its limit goes with it.
  Term binder(const Formula& formula) {
    const Node& node = Access::node(formula);
    Term bare = term(formula);
    if (node.kind != Term::Kind::index || node.operands.empty()) return bare;
    ranged_.insert(&node);
    write(" < ");
    bare.operands.push_back(term(node.operands[0], Precedence::comparison));
    return compound(source_, bare.kind, bare.place, std::move(bare.name), std::move(bare.operands));
  }

  Term element(const Node& node, bool is_target) {
    Term array = symbol(Access::node(node.operands[0]));
    std::set<const Node*> seen;
    const auto subscript = [&](const Formula& formula) {
      const Node& written = Access::node(formula);
      Term result = is_target && seen.insert(&written).second ? binder(formula) : term(formula);
      const bool compares = result.kind == Term::Kind::call && result.name == "<" && !result.operands.empty();
      if (compares && Access::node(written.operands[0]).kind == Term::Kind::index) {
        fail(source_, result.place, "this is a comparison, not a range; give the index its limit as you construct it");
      }
      return result;
    };
    if (node.operands.size() > 1) array.operands = list('[', std::span(node.operands).subspan(1), subscript);
    return compound(source_, node.kind, array.place, std::move(array.name), std::move(array.operands));
  }

  Term reduction(const Node& node) {
    const Location place = write_name(node.name, node.name);
    const auto bound = std::span(node.operands).first(node.operands.size() - 1);
    std::vector<Term> operands = list('[', bound, [&](const Formula& index) { return binder(index); });
    write("(");
    operands.push_back(term(node.operands.back()));
    write(")");
    return compound(source_, node.kind, place, node.name, std::move(operands));
  }

  Term call(const Node& node, Precedence context) {
    const Precedence own = precedence_of(node);
    Location place;
    std::vector<Term> operands;
    if (own == Precedence::none) {
      place = write_name(node.name, node.name);
      operands = list('(', std::span(node.operands), [&](const Formula& argument) { return term(argument); });
    } else {
      if (own <= context) write("(");
      if (node.operands.size() == 2) {
        operands.push_back(term(node.operands[0], left_context(own)));
        write(" ");
      }
      place = write(node.name);
      if (own != Precedence::sign) write(" ");
      operands.push_back(term(node.operands.back(), own));
      if (own <= context) write(")");
    }
    return compound(source_, node.kind, place, node.name, std::move(operands));
  }

  static Precedence precedence_of(const Node& call) {
    if (call.operands.size() == 2) return infix_precedence(call.name);
    if (call.operands.size() != 1) return Precedence::none;
    if (call.name == "not") return Precedence::negation;
    return call.name == "+" || call.name == "-" ? Precedence::sign : Precedence::none;
  }

  /// An operator that groups to the left needs no brackets around its like on that side.
  static Precedence left_context(Precedence own) {
    if (own == Precedence::comparison || own == Precedence::power) return own;
    return static_cast<Precedence>(static_cast<int>(own) - 1);
  }

  template <typename Item, typename Write>
  std::vector<Term> list(char opening, std::span<const Item> items, Write write_item) {
    std::vector<Term> terms;
    write({&opening, 1});
    for (const Formula& item : items) {
      if (!terms.empty()) write(", ");
      terms.push_back(write_item(item));
    }
    write(opening == '(' ? ")" : "]");
    return terms;
  }

  /// `given` is the name as the user has it, before it was made unique.
  Location write_name(std::string_view name, std::string_view given) {
    const Location place = write(shown_name(name.substr(0, 2 * max_name_bytes)));
    if (given.size() > max_name_bytes) fail(source_, place, "a name may have up to {} bytes", max_name_bytes);
    return place;
  }

  /// Every term writes something, so the limit on text also stops formulas that double at each level.
  Location write(std::string_view text) {
    const Location place = end();
    if (place.offset + text.size() > max_program_bytes) {
      fail(source_, place,
           "written out, the program has more than {} bytes; an expression is written out at each use, so assign one "
           "that is used often to an intermediate",
           max_program_bytes);
    }
    source_.text += text;
    return place;
  }

  Location end() const { return {static_cast<std::uint32_t>(source_.text.size())}; }

  Source source_;
  UniqueNames program_names_;
  std::map<const Node*, std::string> declared_;

  // Of the assignment in hand.
  UniqueNames statement_names_{&program_names_};
  std::map<const Node*, Mention> indices_;
  std::set<const Node*> ranged_;  ///< The indices whose limits have been written.
};

}  // namespace

std::shared_ptr<const Syntax> syntax_of(const build::Program& program, std::string source_name) {
  if (stack_is_short()) return on_long_stack([&] { return syntax_of(program, std::move(source_name)); });
  return resolve(DraftWriter(std::move(source_name)).program(Access::draft(program)));
}

}  // namespace arrayjit::language

std::string arrayjit::build::Program::text() const {
  if (stack_is_short()) return on_long_stack([&] { return text(); });
  return language::DraftWriter("<source>").program(*draft_).source->text;
}
