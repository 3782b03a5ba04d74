#include "compiler/control/unchosen.hpp"
#include "compiler/nest/schedule.hpp"
#include "compiler/plan/checks.hpp"
#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler::nest {
namespace {

/// Spares an innermost loop the trip through memory from one round's store to the next round's load, which would be
/// most of the time of a recurrence. This is known as predictive commoning.
class Forwarder {
public:
  Forwarder(Program& program, For& loop, Block& before, Block& after)
      : program_(program), loop_(loop), before_(before), after_(after), counter_(program.counter(loop.counter)) {}

  void forward() {
    std::map<ArrayId, int> writers;
    const Statements statements = statements_in(loop_.body);
    for (const Statement& statement : statements) ++writers[statement.target];
    for (const Statement& statement : statements) {
      const auto is_known = [&](ExprId subscript) {
        return !reads_arrays(program_, subscript) && !program_.contains_reduction(subscript);
      };
      if (writers[statement.target] == 1 && statement.indices.empty() && !statement.guard &&
          !statement.subscripts.empty() && std::ranges::all_of(statement.subscripts, is_known))
        forward(place_of(program_, statement));
    }
  }

private:
  void forward(ExprId place) {
    const ArrayId array = program_[place].array();
    const ExprId one = program_.integer(1);
    const ExprId earlier = replace(
        program_, place, {{counter_, program_.apply(loop_.is_reversed ? Op::add : Op::subtract, {counter_, one})}});
    const bool moves = !is_same(earlier, place);
    bool is_read = false;
    bool is_read_elsewhere = false;
    visit_all(program_, loop_.body, [&](ExprId id) {
      if (program_[id].op == Op::load && program_[id].array() == array)
        (is_same(id, earlier) ? is_read : is_read_elsewhere) = true;
    });
    if (!is_read || (!moves && is_read_elsewhere)) return;

    const ExprId last = new_scalar(array, ".last");
    const ExprId latest = moves ? new_scalar(array, ".new") : last;
    rewrite_all(program_, loop_.body, [&](ExprId id) {
      Expr expr = program_[id];
      // An extreme passes on a NaN in its first operand at no cost.
      if ((expr.op == Op::min || expr.op == Op::max) && reads(program_, expr.operands[1], program_[last].array()))
        return program_.apply(expr.op, {expr.operands[1], expr.operands[0]});
      return expr.op == Op::load && expr.array() == array && is_same(id, earlier) ? last : id;
    });
    const ExprId first = loop_.is_reversed ? program_.apply(Op::subtract, {loop_.end, one}) : loop_.start;
    before_.emplace_back(assignment(last, replace(program_, earlier, {{counter_, first}})));
    const auto writer =
        std::ranges::find(loop_.body, array, [](const Node& node) { return std::get<Statement>(node).target; });
    *writer = assignment(latest, std::get<Statement>(*writer).value);
    if (moves) {
      loop_.body.emplace(writer + 1, assignment(place, latest));
      loop_.body.emplace_back(assignment(last, latest));
    } else {
      after_.emplace_back(assignment(place, last));
    }
  }

  bool is_same(ExprId a, ExprId b) const {
    const auto form = [&](ExprId subscript) { return affine_form(program_, subscript); };
    return std::ranges::equal(program_[a].operands, program_[b].operands, {}, form, form);
  }

  ExprId new_scalar(ArrayId like, const std::string& suffix) const {
    const ArrayId scalar = add_like(program_, like, Role::carried, suffix);
    program_.arrays[scalar].shape.clear();
    return program_.load(scalar, {});
  }

  Statement assignment(ExprId place, ExprId value) const {
    return {program_[place].array(), {}, program_[place].operands, value};
  }

  Program& program_;
  For& loop_;
  Block& before_;
  Block& after_;
  ExprId counter_;
};

void forward_stores(Program& program, Block& block) {
  Block result;
  for (Node& node : block) {
    for_each_body(node, [&](Block& body) { forward_stores(program, body); });
    Block after;
    auto* loop = std::get_if<For>(&node);
    if (loop != nullptr && std::ranges::all_of(loop->body, is_statement))
      Forwarder(program, *loop, result, after).forward();
    result.push_back(std::move(node));
    std::ranges::move(after, std::back_inserter(result));
  }
  block = std::move(result);
}

}  // namespace

void prepare(Program& program, const Target& target, Block& body, const Indices& rows, ArrayId status,
             Inlined& inlined) {
  change_runs(body, [&](Statements& statements) {
    drop_proved_checks(program, statements);
    for (const Statement& statement : std::exchange(statements, {}))
      std::ranges::move(with_checks_apart(program, statement, status), std::back_inserter(statements));
    for (Statement& statement : statements) empty_unchosen_ranges(program, statement);
    expand_statistics_in_place(program, statements);
    simplify(program, statements);
    if (target.fast_fma) fuse_multiply_adds(program, statements);
    remove_dead_statements(program, statements);
    inline_producers(program, statements, inlined);
    break_hazards(program, statements);
  });
  if (rows.empty()) forward_stores(program, body);
}

}  // namespace arrayjit::compiler::nest
