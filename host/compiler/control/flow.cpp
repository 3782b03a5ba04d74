#include "compiler/control/flow.hpp"

#include "compiler/ranges.hpp"

namespace arrayjit::compiler {
namespace {

Effects effects_of_node(const Program& program, const Node& node) {
  Effects effects;
  if (const auto* statement = std::get_if<Statement>(&node)) {
    for (const ExprId load : loads_in(program, *statement)) effects.exposed.insert(program[load].array());
    if (statement->collides) effects.exposed.insert(statement->target);
    if (covers_target(program, *statement)) effects.replaced.insert(statement->target);
    effects.written.insert(statement->target);
  } else if (const auto* branch = std::get_if<If>(&node)) {
    effects = effects_of(program, branch->body);
    Effects other = effects_of(program, branch->otherwise);
    std::erase_if(effects.replaced, [&](ArrayId array) { return !other.replaced.contains(array); });
    effects.exposed.merge(other.exposed);
    effects.written.merge(other.written);
  } else {
    const auto* loop = std::get_if<For>(&node);
    effects = effects_of(program, loop != nullptr ? loop->body : std::get<While>(node).body);
    if (loop == nullptr || program.range(loop->start).high >= program.range(loop->end).low) effects.replaced.clear();
  }
  for_each_head(node, [&](ExprId head) {
    for (const ExprId load : loads_in(program, head)) effects.exposed.insert(program[load].array());
  });
  return effects;
}

}  // namespace

Effects effects_of(const Program& program, std::span<const Node> nodes) {
  Effects all;
  for (const Node& node : nodes) {
    Effects own = effects_of_node(program, node);
    for (const ArrayId array : own.exposed) {
      if (!all.replaced.contains(array)) all.exposed.insert(array);
    }
    all.replaced.merge(own.replaced);
    all.written.merge(own.written);
  }
  return all;
}

Arrays live_before(const Program& program, std::span<const Node> nodes, Arrays live) {
  Effects effects = effects_of(program, nodes);
  for (const ArrayId array : effects.replaced) live.erase(array);
  live.merge(effects.exposed);
  return live;
}

Arrays live_after_body(const Program& program, const Node& node, Arrays live) {
  if (!std::holds_alternative<If>(node)) live.merge(effects_of_node(program, node).exposed);
  return live;
}

void visit_all(const Program& program, std::span<const Node> nodes, const std::function<void(ExprId)>& enter) {
  const auto go_on = [&](ExprId id) {
    enter(id);
    return true;
  };
  for (const Node& outer : nodes) {
    for_each_node(outer, [&](const Node& node) {
      if (const auto* statement = std::get_if<Statement>(&node)) visit(program, *statement, go_on);
      for_each_head(node, [&](ExprId head) { visit(program, head, go_on); });
    });
  }
}

void rewrite_all(Program& program, std::span<Node> nodes, const std::function<ExprId(ExprId)>& rule) {
  for (Node& outer : nodes) {
    for_each_node(outer, [&](Node& node) {
      if (auto* statement = std::get_if<Statement>(&node)) rewrite(program, *statement, rule);
      for_each_head(node, [&](ExprId& head) { head = rewrite(program, head, rule); });
    });
  }
}

void redirect(Program& program, std::span<Node> nodes, ArrayId from, ArrayId to, const std::vector<ExprId>& leading) {
  const auto extended = [&](std::vector<ExprId> subscripts) {
    subscripts.insert(subscripts.begin(), leading.begin(), leading.end());
    return subscripts;
  };
  rewrite_all(program, nodes, [&](ExprId id) {
    const Expr& expr = program[id];
    return expr.op == Op::load && expr.array() == from ? program.load(to, extended(expr.operands)) : id;
  });
  for (Node& node : nodes) {
    for_each_statement(node, [&](Statement& statement) {
      if (statement.target != from) return;
      statement.target = to;
      statement.subscripts = extended(statement.subscripts);
    });
  }
}

ArrayId add_like(Program& program, ArrayId array, Role role, std::string_view suffix) {
  language::ArrayDecl like = program.arrays[array];
  like.name += suffix;
  like.role = role;
  like.layout.reset();
  return program.arrays.add(std::move(like));
}

Block in_turn(Program& program, Statement statement, const Indices& looped, std::size_t depth) {
  Block block;
  if (statement.collides) {
    if (reads(program, statement, statement.target))
      block.emplace_back(read_from_copy(program, statement, statement.target));
    statement.value =
        replace(program, statement.value, {{*previous_in(program, statement.value), place_of(program, statement)}});
    statement.collides = false;
  }
  Block* innermost = &block;
  for (const IndexId index : looped) {
    std::erase(statement.indices, index);
    std::vector<ExprId> conditions = statement.guard ? conjuncts_of(program, *statement.guard) : std::vector<ExprId>{};
    const Range range = take_range(program, conditions, index, statement.indices);
    statement.guard = conjunction_of(program, conditions);
    const CounterId counter =
        program.counters.add({program.indices[index].name, program.range(program.index(index)), depth++});
    replace(program, statement, {{program.index(index), program.counter(counter)}});
    innermost = &std::get<For>(innermost->emplace_back(For{counter, range.start, range.end, false, {}})).body;
  }
  innermost->emplace_back(std::move(statement));
  return block;
}

std::vector<std::span<Node>> runs_of(Block& block) {
  std::vector<std::span<Node>> runs;
  for (auto first = block.begin(); first != block.end();) {
    const auto last = is_statement(*first) ? std::find_if_not(first, block.end(), is_statement) : first + 1;
    runs.emplace_back(first, last);
    first = last;
  }
  return runs;
}

Statements statements_in(std::span<const Node> nodes) {
  Statements all;
  for (const Node& node : nodes)
    for_each_statement(node, [&](const Statement& statement) { all.push_back(statement); });
  return all;
}

void change_runs(Block& block, const std::function<void(Statements&)>& change) {
  Block changed;
  for (const std::span<Node> run : runs_of(block)) {
    if (is_statement(run[0])) {
      Statements statements = statements_in(run);
      change(statements);
      changed.insert(changed.end(), statements.begin(), statements.end());
    } else {
      for_each_body(run[0], [&](Block& body) { change_runs(body, change); });
      changed.push_back(std::move(run[0]));
    }
  }
  block = std::move(changed);
}

}  // namespace arrayjit::compiler
