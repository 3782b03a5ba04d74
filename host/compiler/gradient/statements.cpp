// The backward pass of one statement.

#include "compiler/gradient/activity.hpp"
#include "compiler/gradient/pullback.hpp"
#include "compiler/ranges.hpp"
#include "compiler/reductions.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

ExprId without_float_cast(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  return expr.op == Op::cast && is_float(program[expr.operands[0]].type) ? expr.operands[0] : id;
}

/// The indices of a statement and of its reductions whose ranges come from data.
Indices sparse_indices_in(Program& program, const Statement& statement) {
  Points all{statement.indices, statement.guard ? conjuncts_of(program, *statement.guard) : std::vector<ExprId>{}};
  visit(program, statement, [&](ExprId id) {
    if (!binds_indices(program[id].op)) return program.contains_reduction(id);
    for (const auto& [index, limit] : program.bindings(id)) {
      all.indices.push_back(index);
      all.conditions.push_back(program.apply(Op::less, {program.index(index), limit}));
    }
    return true;
  });
  return sparse_indices(program, all);
}

class StatementReversal {
public:
  StatementReversal(const Statement& statement, Tape& tape, Recall& recall, Adjoints& adjoints, Block& backward)
      : program_(tape.program()),
        statement_(statement),
        recall_(recall),
        adjoints_(adjoints),
        backward_(backward),
        pullback_(recall, adjoints, backward),
        seed_{adjoints.held.at(adjoints.original(statement.target)), statement.indices, statement.subscripts, {}} {
    for (ExprId& subscript : seed_.subscripts) subscript = recall(subscript).id();
    if (statement.guard) seed_.guard = recall(*statement.guard).id();
    points_ = {statement.indices, seed_.guard ? conjuncts_of(program_, *seed_.guard) : std::vector<ExprId>{}};
  }

  void reverse() {
    const Expr& update = program_[without_float_cast(program_, statement_.value)];
    const bool adds = update.op == Op::add || update.op == Op::subtract;
    if (statement_.collides && !adds) return reverse_combination(update);
    if (adds &&
        (statement_.collides || without_float_cast(program_, update.operands[0]) == place_of(program_, statement_))) {
      // The target keeps its adjoint.
      const Real seed = cast(seed_for(update.operands[1]), update.type);
      return pullback_.send(update.operands[1], update.op == Op::add ? seed : -seed, points_);
    }
    if (covers_target(program_, statement_)) {
      adjoints_.held.erase(adjoints_.original(statement_.target));
      // A loss starts from 1, which then need not be multiplied by.
      const auto* latest = backward_.empty() ? nullptr : std::get_if<Statement>(&backward_.back());
      const bool is_known = latest != nullptr && latest->target == seed_.target && covers_target(program_, *latest) &&
                            program_[latest->value].op == Op::constant;
      return pullback_.send(statement_.value, {program_, is_known ? latest->value : place_of(program_, seed_)},
                            points_);
    }
    Statement clearing = seed_;
    clearing.value = program_.real(0, program_.arrays[seed_.target].type);
    const bool clears_first = reads_target(statement_.value);
    const Real seed = seed_for(statement_.value);
    if (clears_first) backward_.emplace_back(clearing);
    pullback_.send(statement_.value, seed, points_);
    if (!clears_first) backward_.emplace_back(clearing);
  }

private:
  bool reads_target(ExprId value) const { return slopes_of(program_, value).contains(statement_.target); }

  /// The adjoint of the element that is written, or a copy if sending it through `value` will change it.
  Real seed_for(ExprId value) {
    const ExprId seed = place_of(program_, seed_);
    if (!reads_target(value)) return {program_, seed};
    const std::string name = program_.arrays[seed_.target].name;
    Statement copy = statement_.collides ? copy_of(program_, seed_.target)
                                         : define_intermediate(program_, name, seed_.indices, seed);
    if (statement_.collides) {
      copy.target = add_like(program_, seed_.target, Role::tmp);
    } else {
      copy.guard = seed_.guard;
    }
    backward_.emplace_back(copy);
    return {program_, program_.load(copy.target, statement_.collides ? seed_.subscripts : copy.subscripts)};
  }

  /// For colliding updates that multiply or choose. What an element held is one more of its terms.
  void reverse_combination(const Expr& update) {
    const Reducer reducer = update.op == Op::max ? Reducer::max : update.op == Op::min ? Reducer::min : Reducer::prod;
    const Real operand(program_, update.operands[1]);
    const Real term = update.op == Op::divide ? 1 / operand : operand;
    const Statement whole = copy_of(program_, statement_.target);
    const Real old = cast({program_, whole.value}, update.type);
    std::map<IndexId, ExprId> landing;
    for (std::size_t axis = 0; axis < whole.indices.size(); ++axis)
      landing[whole.indices[axis]] = seed_.subscripts[axis];
    const auto at_landing = [&](Real value) { return Real(program_, substitute(program_, value.id(), landing)); };

    const auto over = [&](Reducer by, const std::function<Real(Real)>& function) {
      const Statement start =
          define_intermediate(program_, recall_.name() + ".all", whole.indices, function(recall_(old.id())).id());
      Statement rest = seed_;
      rest.target = start.target;
      rest.collides = true;
      rest.value = program_.apply(
          combining_op(by), {program_.add({Op::previous, update.type}), at_landing(function(recall_(term.id()))).id()});
      backward_.insert(backward_.end(), {start, rest});
      return Real(program_, place_of(program_, start));
    };
    const auto send = [&](Real adjoint, const auto& chosen, const auto& through) {
      pullback_.send(through(old).id(), adjoint, {whole.indices, {chosen(recall_(old.id())).id()}});
      Points some = points_;
      some.conditions.push_back(at_landing(chosen(recall_(term.id()))).id());
      pullback_.send(through(term).id(), at_landing(adjoint), std::move(some));
    };
    adjoints_.held.erase(adjoints_.original(statement_.target));
    pull_back({reducer, cast({program_, program_.load(seed_.target, whole.subscripts)}, update.type), over, send});
  }

  Program& program_;
  const Statement& statement_;
  Recall& recall_;
  Adjoints& adjoints_;
  Block& backward_;
  Pullback pullback_;
  Statement seed_;  ///< Writes the adjoints of the elements that the statement does.
  Points points_;
};

}  // namespace

void reverse_statement(Statement& statement, Tape& tape, Adjoints& adjoints, Block& backward) {
  Program& program = tape.program();
  // What the statement has computed need not be computed again, if it is still to be had.
  const std::optional<Tape::Place> result = tape.find(statement.target);
  tape.step_back({statement.target});
  const bool is_undone = tape.undone().contains(statement.target);
  if (!adjoints.has(statement.target) && !is_undone) return;

  std::vector<ExprId> roots = {
      statement.value, statement.collides ? place_of(program, copy_of(program, statement.target)) : statement.value};
  roots.insert(roots.end(), statement.subscripts.begin(), statement.subscripts.end());
  if (statement.guard) roots.push_back(*statement.guard);
  Recall recall(tape, program.arrays[statement.target].name, roots, sparse_indices_in(program, statement));
  if (is_undone) backward.emplace_back(recall.undoing(statement, tape.undone().at(statement.target)));
  if (!adjoints.has(statement.target)) return;
  if (result && covers_target(program, statement) && has_bare_indices(program, statement) &&
      program.free_indices(statement.value).size() == statement.indices.size() &&
      program[statement.value].op != Op::load)
    recall.know(statement.value, result->at(program, statement.subscripts));

  const std::size_t first = backward.size();
  StatementReversal(statement, tape, recall, adjoints, backward).reverse();
  recall.share_reductions(statement, values_used(program, std::span(backward).subspan(first)));
}

}  // namespace arrayjit::compiler
