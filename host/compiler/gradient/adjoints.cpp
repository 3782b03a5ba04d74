#include "compiler/gradient/adjoints.hpp"

#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

Statement zeros(Program& program, ArrayId array) {
  Statement statement = copy_of(program, array);
  statement.value = program.real(0, program.arrays[array].type);
  return statement;
}

}  // namespace

ArrayId Adjoints::add_array_for(ArrayId array) {
  const language::ArrayDecl like = program_->arrays[original(array)];
  return held[original(array)] =
             program_->arrays.add({"d_" + like.name, Role::tmp, compute_type(like.type), like.shape});
}

ArrayId Adjoints::stored(ArrayId array, Block& backward) {
  if (!has(array)) backward.emplace_back(zeros(*program_, add_array_for(array)));
  return held.at(original(array));
}

void Adjoints::add(ArrayId array, const std::vector<ExprId>& subscripts, ExprId term, const Points& points,
                   Block& backward) {
  Program& program = *program_;
  const DType type = compute_type(program.arrays[array].type);
  Statement update = transposed(program, program.load(array, subscripts), program.cast(term, type), points);
  if (!has(array) && covers_target(program, update)) {
    update.target = add_array_for(array);
  } else {
    update.target = stored(array, backward);
    const ExprId before = update.collides ? program.add({Op::previous, type}) : place_of(program, update);
    update.value = program.apply(Op::add, {before, update.value});
  }
  std::ranges::move(in_turn_if_ragged(program, std::move(update)), std::back_inserter(backward));
}

void Adjoints::settle(const std::map<ArrayId, ArrayId>& places, Block& backward) {
  for (const auto& [array, place] : places) {
    if (!held.contains(array)) {
      backward.emplace_back(zeros(*program_, place));
    } else if (held.at(array) != place) {
      Statement copy = copy_of(*program_, held.at(array));
      copy.target = place;
      backward.emplace_back(std::move(copy));
    }
    held[array] = place;
  }
}

Arrays values_used(const Program& program, std::span<const Node> nodes) {
  Arrays used;
  const std::function<bool(ExprId)> enter = [&](ExprId id) {
    if (program[id].op == Op::load) used.insert(program[id].array());
    if (program[id].op == Op::surrogate) visit(program, program[id].operands[0], enter);
    return program[id].op != Op::surrogate;
  };
  for (const Node& outer : nodes) {
    for_each_node(outer, [&](const Node& node) {
      if (const auto* statement = std::get_if<Statement>(&node)) visit(program, *statement, enter);
      for_each_head(node, [&](ExprId head) { visit(program, head, enter); });
    });
  }
  return used;
}

}  // namespace arrayjit::compiler
