#include "compiler/control/passes.hpp"
#include "compiler/plan/checks.hpp"

namespace arrayjit::compiler {

Statement name_head(Program& program, ExprId& head, Role role) {
  Statement statement =
      define_intermediate(program, program[head].type == DType::boolean ? "condition" : "bound", {}, head);
  program.arrays[statement.target].role = role;
  head = place_of(program, statement);
  return statement;
}

void name_heads(Program& program, Block& block) {
  Block named;
  for (Node& node : block) {
    for_each_body(node, [&](Block& body) { name_heads(program, body); });
    for_each_head(node, [&](ExprId& head) {
      if (!reads_arrays(program, head) && !program.contains_reduction(head) && !has_checks(program, head)) return;
      named.emplace_back(name_head(program, head, Role::tmp));
      if (auto* loop = std::get_if<While>(&node)) loop->body.push_back(named.back());
    });
    named.push_back(std::move(node));
  }
  block = std::move(named);
}

}  // namespace arrayjit::compiler
