#include "language/check/calls.hpp"

#include <algorithm>
#include <span>

#include "core/types.hpp"
#include "language/check/control.hpp"
#include "language/check/statements.hpp"
#include "language/fail.hpp"
#include "language/ir/blocks.hpp"
#include "language/ir/rewrite.hpp"

namespace arrayjit::language {
namespace {

/// The shape of what is left of an array after some subscripts, which may be too many.
Shape shape_after(const ArrayDecl& array, std::size_t subscripts) {
  return {array.shape.begin() + static_cast<std::ptrdiff_t>(std::min(subscripts, array.shape.size())),
          array.shape.end()};
}

std::string description(const ArrayDecl& array, std::size_t subscripts) {
  return fmt::format("{} is {}{}", array.name, describe(array.type, array.shape),
                     subscripts > 0 ? " and has " + counted(subscripts, "subscript", "subscripts") + " here" : "");
}

void match_arguments(const Call& call, Environment& environment) {
  const Program& program = environment.program();
  std::vector<Shape> shapes;
  for (const Term& written : call.head.value.operands) {
    const Term& argument = unconverted(written);
    const std::size_t rank = call.ranks[shapes.size()];
    const ArrayId id = *environment.find_array(argument.name);
    const ArrayDecl& array = program.arrays[id];
    if (array.shape.size() != argument.operands.size() + rank) {
      fail(*program.source, argument.place, "{} of {} has {}, but {}", call.parameters[shapes.size()].name,
           call.head.value.name, counted(rank, "axis", "axes"), description(array, argument.operands.size()));
    }
    shapes.push_back(shape_after(array, argument.operands.size()));
  }
  for (const auto& [name, value] : bind_sizes(*program.source, call, shapes, environment.sizes()))
    environment.sizes()[call.prefix + name] = value;
}

void match_result(const Call& call, const Assignment& result, Environment& environment) {
  const std::optional<ArrayId> known = environment.find_array(result.target.name);
  if (!known) return;
  const Program& program = environment.program();
  const ArrayDecl& given = program.arrays[*environment.find_array(result.value.name)];
  const ArrayDecl& target = program.arrays[*known];
  const std::size_t leading = result.target.operands.size() - given.shape.size();
  if (leading <= target.shape.size() && shape_after(target, leading) == given.shape) return;
  fail(*program.source, result.target.place, "{} gives {}, but {}", call.head.value.name,
       describe(given.type, given.shape), description(target, leading));
}

bool touches(const Program& program, const Node& root, ArrayId array) {
  bool found = false;
  const std::function<bool(ExprId)> look = [&](ExprId id) {
    found = found || (program[id].op == Op::load && program[id].array() == array);
    return !found;
  };
  for_each_node(root, [&](const Node& node) {
    for_each_head(node, [&](ExprId head) { visit(program, head, look); });
    if (const auto* statement = std::get_if<Statement>(&node)) {
      found = found || statement->target == array;
      visit(program, *statement, look);
    }
  });
  return found;
}

void rename(Program& program, Node& root, ArrayId from, ArrayId to) {
  const std::function<ExprId(ExprId)> rule = [&](ExprId id) {
    return program[id].op == Op::load && program[id].array() == from ? program.load(to, program[id].operands) : id;
  };
  for_each_node(root, [&](Node& node) {
    for_each_head(node, [&](ExprId& head) { head = rewrite(program, head, rule); });
    if (auto* statement = std::get_if<Statement>(&node)) {
      if (statement->target == from) statement->target = to;
      rewrite(program, *statement, rule);
    }
  });
}

/// The last statement of a block stores a result, which nodes from `first` on have computed. If it only copies, has
/// them compute in its target instead. The first of them sets every element, and only it may still need what the target
/// held.
void drop_copy(Program& program, Block& block, std::size_t first) {
  const Statement& copy = std::get<Statement>(block.back());
  const Expr& value = program[copy.value];
  if (value.op != Op::load || value.operands != copy.subscripts) return;
  const ArrayId result = value.array();
  const ArrayId target = copy.target;
  std::span<Node> nodes = std::span(block).first(block.size() - 1).subspan(first);
  while (!touches(program, nodes.front(), result)) nodes = nodes.subspan(1);
  if (std::ranges::any_of(nodes.subspan(1), [&](const Node& node) { return touches(program, node, target); })) return;
  for (Node& node : nodes) rename(program, node, result, target);
  block.pop_back();
}

}  // namespace

void add_call(const Call& call, Environment& environment) {
  match_arguments(call, environment);
  environment.begin_call(call.prefix);
  const std::size_t first = environment.block().size();
  // No loop outside carries anything in the call's own arrays.
  const std::size_t loops = std::exchange(environment.recurrences().loops, 0);
  add_block(call.body, environment);
  environment.recurrences().loops = loops;
  for (const Assignment& result : call.results) {
    match_result(call, result, environment);
    add_statement(result, environment);
    drop_copy(environment.program(), environment.block(), first);
  }
  environment.end_call();
}

}  // namespace arrayjit::language
