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
using build::detail::Draft;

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

std::string shown_number(std::integral auto number) { return fmt::format("{}", number); }

std::string shown_number(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string shown_number(std::complex<double> number) {
  return fmt::format("complex({}, {})", shown_number(number.real()), shown_number(number.imag()));
}

std::string shown_constant(const Literal& value) {
  return std::visit([](auto number) { return shown_number(number); }, value);
}

/// Prints a draft, so that errors have a text to point into. Each use of a shared term becomes a term of its own, with
/// its place in that text. Names become unique, so that `resolve` takes none for another.
class DraftPrinter {
public:
  explicit DraftPrinter(std::string source_name) : source_{std::move(source_name), {}} {}

  Syntax print(const Draft& draft) && {
    Syntax syntax = draft.syntax;
    // Callers use the parameters' names, so only intermediates give way.
    for (const Declaration& declared : syntax.declarations) {
      if (declared.kind != Declaration::Kind::tmp) taken_.emplace(declared.name, 1);
    }
    for (std::size_t i = 0; i < draft.symbols.size(); ++i)
      declaration(syntax.declarations[i], *Access::node(draft.symbols[i]));
    for (RoutineSyntax& routine : syntax.routines) {
      if (draft.has_routines) routine.place = write(fmt::format("routine {} {{\n", shown_name(routine.name)));
      check_name(source_, routine.place, routine.name);
      block(routine.body, draft.has_routines ? "  " : "");
      if (draft.has_routines) write("}\n");
    }
    syntax.source = std::make_shared<const Source>(std::move(source_));
    return syntax;
  }

private:
  void declaration(Declaration& declared, const Term& symbol) {
    if (declared.kind == Declaration::Kind::tmp) declared.name = unique(declared.name);
    declared_[&symbol] = declared.name;
    for (const auto& [keyword, kind] : declaration_keywords) {
      if (kind == declared.kind) write(fmt::format("{} ", keyword));
    }
    declared.place = write(shown_name(declared.name));
    check_name(source_, declared.place, symbol.name);
    if (declared.type) write(fmt::format(": {}", name_of(*declared.type)));
    if (!declared.shape.empty()) list("[", declared.shape, "]", [&](Term& extent) { term(extent); });
    if (declared.value) {
      write(declared.kind == Declaration::Kind::index ? " < " : " = ");
      term(*declared.value);
    }
    write("\n");
  }

  void block(BlockSyntax& statements, const std::string& indent) {
    for (StatementSyntax& statement : statements) {
      write(indent);
      auto* inner = std::get_if<Control>(&statement);
      inner != nullptr ? control(*inner, indent) : assignment(std::get<Assignment>(statement));
    }
  }

  void control(Control& control, const std::string& indent) {
    for (const auto& [keyword, kind] : control_keywords) {
      if (kind == control.kind) control.place = write(fmt::format("{} ", keyword));
    }
    Term& head = control.head.value;
    const Term* const counter = control.kind == Control::Kind::for_loop ? head.shared.get() : nullptr;
    counter != nullptr ? binder(head) : term(head);
    if (counter != nullptr) {
      if (declared_.contains(counter))
        fail(source_, head.place, "{} is already the variable of a loop around this one", head.name);
      head.kind = Term::Kind::counter;
      indices_.erase(counter);
      declared_[counter] = head.name;
    }
    forget_indices();
    write(control.is_reversed ? " reversed {\n" : " {\n");
    block(control.body, indent + "  ");
    if (!control.otherwise.empty()) write(indent + "} else {\n");
    block(control.otherwise, indent + "  ");
    write(indent + "}\n");
    if (declared_.erase(counter) > 0) taken_.erase(head.name);
  }

  void assignment(Assignment& statement) {
    element(open(statement.target), true);
    // The language has no place for the range of an index that is only part of a target's subscript.
    for (const auto& [index, mention] : indices_) {
      if (index->operands.empty() || ranged_.contains(index)) continue;
      fail(source_, mention.place, "index {} has a limit, so it must be a whole subscript of {}", mention.name,
           statement.target.name);
    }
    write(fmt::format(" {}= ", statement.update));
    term(statement.value);
    write("\n");
    forget_indices();
  }

  void forget_indices() {
    for (const auto& [index, mention] : std::exchange(indices_, {})) taken_.erase(mention.name);
    ranged_.clear();
  }

  /// Puts a copy of the shared term in place of its use. The draft keeps the original alive.
  static Term& open(Term& use) { return use = Term(*use.shared); }

  /// In brackets unless it binds tighter than `context`.
  void term(Term& use, Precedence context = Precedence::none) {
    const Term& original = *use.shared;
    switch (open(use).kind) {
      case Term::Kind::literal: use.place = write(shown_constant(use.value)); return;
      case Term::Kind::element: return element(use, false);
      case Term::Kind::call: return call(use, context);
      case Term::Kind::ranked:
        use.place = end();
        term(use.operands[0]);
        return list("[", std::span(use.operands).last(1), "]", [&](Term& rank) { term(rank); });
      case Term::Kind::reduction:
        use.place = write(shown_name(use.name));
        list("[", std::span(use.operands).first(use.operands.size() - 1), "]", [&](Term& index) { binder(index); });
        return list("(", std::span(use.operands).last(1), ")", [&](Term& body) { term(body); });
      default: use = name(original);
    }
  }

  Term name(const Term& symbol) {
    if (symbol.kind == Term::Kind::index && !declared_.contains(&symbol)) {
      if (!indices_.contains(&symbol)) indices_[&symbol] = {unique(symbol.name), end()};
      const Location place = write(shown_name(indices_[&symbol].name));
      check_name(source_, place, symbol.name);
      return {Term::Kind::name, place, indices_[&symbol].name};
    }
    if (!declared_.contains(&symbol))
      fail(source_, write(shown_name(symbol.name)), "{} was declared by another program", symbol.name);
    return {Term::Kind::name, write(shown_name(declared_[&symbol])), declared_[&symbol]};
  }

  /// In a place that may introduce an index, where its range goes with it.
  void binder(Term& use) {
    const Term& original = *use.shared;
    if (original.kind != Term::Kind::index || original.operands.empty()) return term(use);
    std::vector<Term> bounds = original.operands;
    if (bounds.size() > 1) {
      term(bounds[1], Precedence::comparison);
      write(" <= ");
    }
    term(use);
    ranged_.insert(&original);
    write(" < ");
    term(bounds[0], Precedence::comparison);
    for (Term& bound : bounds) use.add(std::move(bound));
  }

  void element(Term& element, bool is_target) {
    const Term array = name(*element.operands[0].shared);
    element.name = array.name;
    element.place = array.place;
    element.operands.erase(element.operands.begin());
    if (element.operands.empty()) return;
    std::set<const Term*> seen;
    list("[", element.operands, "]", [&](Term& subscript) {
      const Term& original = *subscript.shared;
      const bool may_be_new = is_target && !declared_.contains(&original) && seen.insert(&original).second;
      may_be_new ? binder(subscript) : term(subscript);
      if (original.kind == Term::Kind::call && original.name == "<" && !original.operands.empty() &&
          original.operands[0].shared->kind == Term::Kind::index)
        fail(source_, subscript.place,
             "this is a comparison, not a range; give the index its limit as you construct it");
    });
  }

  void call(Term& call, Precedence context) {
    const Precedence own = precedence_of(call.name, call.operands.size());
    if (own == Precedence::none) {
      call.place = write(shown_name(call.name));
      return list("(", call.operands, ")", [&](Term& argument) { term(argument); });
    }
    if (own <= context) write("(");
    if (call.operands.size() == 2) {
      term(call.operands[0], left_context(own));
      write(" ");
    }
    call.place = write(own == Precedence::sign ? call.name : call.name + " ");
    term(call.operands.back(), right_context(own));
    if (own <= context) write(")");
  }

  void list(std::string_view opening, std::span<Term> items, std::string_view closing, const auto& print_item) {
    write(opening);
    for (Term& item : items) {
      if (&item != items.data()) write(", ");
      print_item(item);
    }
    write(closing);
  }

  std::string unique(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.emplace(name, 1).second || constant_named(name))
      name = fmt::format("{}_{}", wanted, ++taken_[wanted]);
    return name;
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
  std::map<std::string, std::size_t> taken_;     ///< Each name in use, and how many have wanted it.
  std::map<const Term*, std::string> declared_;  ///< The variables of the open loops too.
  std::map<const Term*, Mention> indices_;       ///< Of the assignment in hand.
  std::set<const Term*> ranged_;                 ///< Those of them whose limits have been written.
};

}  // namespace

std::shared_ptr<const Syntax> syntax_of(const build::Program& program, std::string source_name) {
  return resolve(DraftPrinter(std::move(source_name)).print(Access::draft(program)));
}

}  // namespace arrayjit::language

std::string arrayjit::build::Program::text() const {
  return on_long_stack([&] { return language::DraftPrinter("<source>").print(*draft_).source->text; });
}
