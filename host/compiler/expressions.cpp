#include "compiler/expressions.hpp"

namespace arrayjit::compiler {
namespace {

template <typename Root>
std::vector<ExprId> find_loads(const Program& program, const Root& root) {
  std::vector<ExprId> loads;
  visit(program, root, [&](ExprId id) {
    if (program[id].op == Op::load) loads.push_back(id);
    return true;
  });
  return loads;
}

}  // namespace

bool depends_on_any(const Program& program, ExprId id, const Indices& indices) {
  return std::any_of(indices.begin(), indices.end(), [&](IndexId index) { return program.depends_on(id, index); });
}

bool depends_on_all(const Program& program, ExprId id, const Indices& indices) {
  return std::all_of(indices.begin(), indices.end(), [&](IndexId index) { return program.depends_on(id, index); });
}

Indices used_by(const Program& program, ExprId id, Indices indices) {
  std::erase_if(indices, [&](IndexId index) { return !program.depends_on(id, index); });
  return indices;
}

bool has_bare_indices(Program& program, const Statement& statement) {
  return std::all_of(statement.indices.begin(), statement.indices.end(),
                     [&](IndexId index) { return contains(statement.subscripts, program.index(index)); });
}

std::vector<ExprId> loads_in(const Program& program, ExprId root) { return find_loads(program, root); }

std::vector<ExprId> loads_in(const Program& program, const Statement& statement) {
  return find_loads(program, statement);
}

std::vector<ExprId> accesses_of(Program& program, const Statement& statement) {
  std::vector<ExprId> accesses = loads_in(program, statement);
  accesses.push_back(place_of(program, statement));
  return accesses;
}

bool reads(const Program& program, ExprId root, ArrayId array) {
  const std::vector<ExprId> loads = loads_in(program, root);
  return std::any_of(loads.begin(), loads.end(), [&](ExprId load) { return program[load].array() == array; });
}

bool reads(const Program& program, const Statement& statement, ArrayId array) {
  return std::ranges::any_of(loads_in(program, statement), [&](ExprId load) { return program[load].array() == array; });
}

std::optional<ExprId> previous_in(const Program& program, ExprId root) {
  std::optional<ExprId> found;
  visit(program, root, [&](ExprId id) {
    if (program[id].op == Op::previous) found = id;
    return !found;
  });
  return found;
}

ExprId previous_of(Program& program, ArrayId array, std::vector<ExprId> subscripts) {
  return program.add(
      {Op::previous, program.arrays[array].type, std::move(subscripts), static_cast<std::uint64_t>(array)});
}

std::optional<Update> as_update(Program& program, ExprId value) {
  const std::vector<ExprId>& operands = program[value].operands;
  switch (program[value].op) {
    case Op::add: return Update{Reducer::sum, operands[1]};
    case Op::subtract: return Update{Reducer::sum, program.apply(Op::negate, {operands[1]})};
    case Op::fma: return Update{Reducer::sum, program.apply(Op::multiply, {operands[0], operands[1]})};
    case Op::multiply: return Update{Reducer::prod, operands[1]};
    default: return std::nullopt;
  }
}

std::vector<ExprId> outer_reductions(const Program& program, ExprId root) {
  std::vector<ExprId> reductions;
  visit(program, root, [&](ExprId id) {
    if (program[id].op == Op::reduce) reductions.push_back(id);
    return !binds_indices(program[id].op) && program.contains_reduction(id);
  });
  return reductions;
}

bool has_sort(const Program& program, ExprId root) {
  bool found = false;
  visit(program, root, [&](ExprId id) {
    found = found || sorts(program[id].op);
    return !found && program.contains_reduction(id);
  });
  return found;
}

std::size_t node_count(const Program& program, ExprId root) {
  std::size_t count = 0;
  visit(program, root, [&](ExprId) { return ++count > 0; });
  return count;
}

std::optional<IndexId> as_index(const Program& program, ExprId expr) {
  return program[expr].op == Op::index ? std::optional(program[expr].index()) : std::nullopt;
}

ExprId expression_of(Program& program, const language::Affine& form) {
  ExprId sum = program.integer(form.constant);
  for (const auto& [atom, coefficient] : form.terms) {
    const ExprId term = coefficient == 1 ? atom : program.apply(Op::multiply, {program.integer(coefficient), atom});
    sum = sum == program.integer(0) ? term : program.apply(Op::add, {term, sum});
  }
  return sum;
}

ExprId clamped(Program& program, ExprId value, std::int64_t low, std::int64_t high) {
  if (program.range(value).low < low) value = program.apply(Op::max, {value, program.integer(low)});
  return program.range(value).high > high ? program.apply(Op::min, {value, program.integer(high)}) : value;
}

ExprId with_like_terms_cancelled(Program& program, ExprId root) {
  return rewrite(program, root, [&](ExprId id) {
    const bool is_sum = program[id].type == DType::i64 && (program[id].op == Op::add || program[id].op == Op::subtract);
    return is_sum ? expression_of(program, affine_form(program, id)) : id;
  });
}

void redirect_loads(Program& program, Statement& statement, ArrayId from, ArrayId to) {
  rewrite(program, statement, [&](ExprId id) {
    const Expr& expr = program[id];
    return expr.op == Op::load && expr.array() == from ? program.load(to, expr.operands) : id;
  });
}

Statement read_from_copy(Program& program, Statement& reader, ArrayId array) {
  Statement copy = copy_of(program, array);
  const language::ArrayDecl like = program.arrays[array];
  copy.target = program.arrays.add({like.name + ".before", Role::tmp, like.type, like.shape});
  redirect_loads(program, reader, array, copy.target);
  return copy;
}

Statement with_new_indices(Program& program, Statement statement) {
  std::map<ExprId, ExprId> renamed;
  const auto rename = [&](IndexId index) {
    const auto [entry, is_new] = renamed.try_emplace(program.index(index));
    if (is_new) entry->second = program.index(program.indices.add(program.indices[index]));
    return program[entry->second].index();
  };
  for (IndexId& index : statement.indices) index = rename(index);
  visit(program, statement, [&](ExprId id) {
    if (binds_indices(program[id].op)) std::ranges::for_each(bound_indices(program, id), rename);
    return program.contains_reduction(id);
  });
  replace(program, statement, std::move(renamed));
  return statement;
}

ExprId new_intermediate(Program& program, std::string name, const Indices& indices, DType type) {
  Shape shape;
  std::vector<ExprId> subscripts;
  for (const IndexId index : indices) {
    shape.push_back(program.indices[index].extent);
    subscripts.push_back(program.index(index));
  }
  return program.load(program.arrays.add({std::move(name), Role::tmp, type, std::move(shape)}), std::move(subscripts));
}

Statement copy_of(Program& program, ArrayId array) {
  Statement copy{array, {}, {}, {}};
  for (const std::int64_t size : program.arrays[array].shape) {
    copy.indices.push_back(program.indices.add({"i" + std::to_string(copy.indices.size()), size}));
    copy.subscripts.push_back(program.index(copy.indices.back()));
  }
  copy.value = place_of(program, copy);
  return copy;
}

Statement define_intermediate(Program& program, std::string name, const Indices& indices, ExprId value) {
  const Expr& place = program[new_intermediate(program, std::move(name), indices, program[value].type)];
  return {place.array(), indices, place.operands, value};
}

}  // namespace arrayjit::compiler
