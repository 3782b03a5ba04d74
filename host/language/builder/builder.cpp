#include "arrayjit/builder.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "language/builder/draft.hpp"
#include "language/limits.hpp"

namespace arrayjit::build {
namespace {

using detail::Access;
using detail::Draft;
using detail::Node;
using language::Term;
using Controlled = language::Control::Kind;
using Declared = language::Declaration::Kind;

Term use(const Expr& formula) {
  return {
      .kind = Term::Kind::shared, .place = {}, .depth = Access::node(formula)->depth, .shared = Access::node(formula)};
}

/// The depth is checked here and not later, since even destroying a formula recurses through it.
Expr formula(Term::Kind kind, std::string name, const std::vector<Expr>& operands = {}, language::Literal value = {}) {
  Node node{{kind, {}, std::move(name), {}, value}};
  for (const Expr& operand : operands) node.add(use(operand));
  if (node.depth > language::max_depth) {
    throw Error(fmt::format("an expression is more than {} operations deep; assign part of it to an intermediate",
                            language::max_depth));
  }
  return Access::make<Expr>(std::make_shared<const Node>(std::move(node)));
}

Expr literal(language::Literal value) { return formula(Term::Kind::literal, {}, {}, value); }

Expr declare(Draft& draft, Declared kind, std::string name, std::optional<DType> type = {},
             const std::vector<Size>& shape = {}, const std::optional<Expr>& value = {}) {
  language::Declaration& declared = draft.syntax.declarations.emplace_back(language::Declaration{kind, name, {}, type});
  for (const Size& extent : shape) declared.shape.push_back(use(extent));
  if (value) declared.value = use(*value);
  return draft.symbols.emplace_back(formula(Term::Kind::name, std::move(name)));
}

Variable declare_variable(const std::shared_ptr<Draft>& draft, Declared kind, std::string name,
                          std::optional<DType> type = {}, const std::vector<Size>& shape = {}) {
  return Access::make<Variable>(Access::make<Operand>(declare(*draft, kind, std::move(name), type, shape)), draft);
}

Expr ranked(const char* name, const Index& over, const Expr& body, const Expr& rank) {
  return formula(Term::Kind::ranked, name, {formula(Term::Kind::reduction, name, {over, body}), rank});
}

/// The statements that `fill` adds.
language::BlockSyntax block_of(Draft& draft, const std::function<void()>& fill) {
  if (draft.open.size() == language::max_control_depth)
    throw Error(fmt::format("loops and branches may be nested up to {} deep", language::max_control_depth));
  draft.open.emplace_back();
  try {
    if (fill) fill();
  } catch (...) {
    draft.open.pop_back();
    throw;
  }
  language::BlockSyntax block = std::move(draft.open.back());
  draft.open.pop_back();
  return block;
}

language::Control control(Draft& draft, Controlled kind, const Expr& head, const std::function<void()>& body) {
  if (kind == Controlled::for_loop && Access::node(head)->operands.empty())
    throw Error(
        fmt::format("index {} is the variable of a loop, so it needs a limit", excerpt(Access::node(head)->name)));
  language::BlockSyntax block = block_of(draft, body);  // gcc 12 frees a nested aggregate twice if a later part throws.
  return {kind, {}, {{Term::Kind::literal, {}}, "", use(head)}, false, std::move(block), {}};
}

void add(Draft& draft, language::Control control) { draft.block().emplace_back(std::move(control)); }

}  // namespace

Expr Expr::constant(bool value) { return literal(value); }
Expr Expr::constant(std::int64_t value) { return literal(value); }
Expr Expr::constant(double value) { return literal(value); }
Expr Expr::constant(std::uint64_t value) { return literal(language::whole_literal(value)); }
Expr Expr::constant(std::complex<double> value) { return literal(value); }

Index::Index(std::string name) : Expr(formula(Term::Kind::index, std::move(name))) {}
Index::Index(std::string name, const Expr& limit) : Expr(formula(Term::Kind::index, std::move(name), {limit})) {}
Index::Index(std::string name, const Expr& start, const Expr& limit)
    : Expr(formula(Term::Kind::index, std::move(name), {limit, start})) {}

Expr call(std::string_view name, const std::vector<Expr>& arguments) {
  return formula(Term::Kind::call, std::string(name), arguments);
}

Expr reduction(std::string_view name, const Indices& over, const Expr& body) {
  if (language::is_sort(name)) throw Error(fmt::format("{0} takes a rank too: {0}(over, body, rank)", name));
  const std::vector<Index>& indices = detail::Access::all(over);
  std::vector<Expr> operands(indices.begin(), indices.end());
  operands.push_back(body);
  return formula(Term::Kind::reduction, std::string(name), operands);
}

Expr sort(const Index& over, const Expr& body, const Expr& rank) { return ranked("sort", over, body, rank); }
Expr argsort(const Index& over, const Expr& body, const Expr& rank) { return ranked("argsort", over, body, rank); }

Size operator+(const Size& a, const Size& b) { return Access::make<Size>(call("+", {a, b})); }
Size operator-(const Size& a, const Size& b) { return Access::make<Size>(call("-", {a, b})); }
Size operator*(const Size& a, const Size& b) { return Access::make<Size>(call("*", {a, b})); }
Size floor_div(const Size& a, const Size& b) { return Access::make<Size>(call("//", {a, b})); }
Size pow(const Size& a, const Size& b) { return Access::make<Size>(call("**", {a, b})); }

Element Operand::at(const std::vector<Expr>& subscripts) const {
  std::vector<Expr> operands{array_};
  operands.insert(operands.end(), subscripts.begin(), subscripts.end());
  return Access::make<Element>(formula(Term::Kind::element, {}, operands));
}

Target Variable::at(const std::vector<Expr>& subscripts) const {
  return Access::make<Target>(Operand::at(subscripts), draft_);
}

void Target::assign(std::string_view update, const Expr& value) const {
  draft_->block().emplace_back(language::Assignment{use(*this), std::string(update), use(value)});
}

Program::Program() : draft_(std::make_shared<Draft>()) {}

Operand Program::in(std::string name) { return Access::make<Operand>(declare(*draft_, Declared::in, std::move(name))); }
Variable Program::out(std::string name) { return declare_variable(draft_, Declared::out, std::move(name)); }
Variable Program::inout(std::string name) { return declare_variable(draft_, Declared::inout, std::move(name)); }
Variable Program::tmp(std::string name) { return declare_variable(draft_, Declared::tmp, std::move(name)); }

Operand Program::in(std::string name, DType type, const std::vector<Size>& shape) {
  return Access::make<Operand>(declare(*draft_, Declared::in, std::move(name), type, shape));
}

Variable Program::out(std::string name, DType type, const std::vector<Size>& shape) {
  return declare_variable(draft_, Declared::out, std::move(name), type, shape);
}

Variable Program::inout(std::string name, DType type, const std::vector<Size>& shape) {
  return declare_variable(draft_, Declared::inout, std::move(name), type, shape);
}

Variable Program::tmp(std::string name, DType type, const std::vector<Size>& shape) {
  return declare_variable(draft_, Declared::tmp, std::move(name), type, shape);
}

Expr Program::scalar(std::string name, DType type, const std::optional<Expr>& by_default) {
  return Access::make<Operand>(declare(*draft_, Declared::in, std::move(name), type, {}, by_default))();
}

Size Program::size(std::string name, const std::optional<Size>& by_default) {
  return Access::make<Size>(declare(*draft_, Declared::size, std::move(name), {}, {}, by_default));
}

Expr Program::run_index(std::string name, const Size& limit) {
  return declare(*draft_, Declared::index, std::move(name), {}, {}, limit);
}

void Program::loop(const Index& counter, const std::function<void()>& body) {
  add(*draft_, control(*draft_, Controlled::for_loop, counter, body));
}

void Program::loop_reversed(const Index& counter, const std::function<void()>& body) {
  language::Control loop = control(*draft_, Controlled::for_loop, counter, body);
  loop.is_reversed = true;
  add(*draft_, std::move(loop));
}

void Program::loop_while(const Expr& condition, const std::function<void()>& body) {
  add(*draft_, control(*draft_, Controlled::while_loop, condition, body));
}

void Program::branch(const Expr& condition, const std::function<void()>& body, const std::function<void()>& otherwise) {
  language::Control branch = control(*draft_, Controlled::branch, condition, body);
  branch.otherwise = block_of(*draft_, otherwise);
  add(*draft_, std::move(branch));
}

void Program::routine(std::string name) {
  if (!draft_->open.empty()) throw Error("a routine cannot be inside a loop or a branch");
  std::vector<language::RoutineSyntax>& routines = draft_->syntax.routines;
  if (!draft_->has_routines && !routines[0].body.empty()) {
    throw Error(fmt::format("in a program with routines, every assignment goes inside one, but some come before {}",
                            excerpt(name)));
  }
  if (!std::exchange(draft_->has_routines, true)) routines.clear();
  routines.push_back({std::move(name), {}});
}

}  // namespace arrayjit::build
