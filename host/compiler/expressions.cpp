#include "compiler/expressions.hpp"

#include <limits>
#include <unordered_set>

#include "compiler/elementwise/elementwise.hpp"
#include "core/types.hpp"
#include "language/affine.hpp"

namespace arrayjit::compiler {
namespace {

/// Starts from the last of `pending`.
void visit_from(const Program& program, std::vector<ExprId> pending, const std::function<bool(ExprId)>& enter) {
  std::unordered_set<ExprId> seen;
  while (!pending.empty()) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second || !enter(id)) continue;
    pending.insert(pending.end(), program[id].operands.rbegin(), program[id].operands.rend());
  }
}

template <typename Root>
std::vector<ExprId> find_loads(const Program& program, const Root& root) {
  std::vector<ExprId> loads;
  visit(program, root, [&](ExprId id) {
    if (program[id].op == Op::load) loads.push_back(id);
    return true;
  });
  return loads;
}

ExprId rebuild(Program& program, ExprId id, std::map<ExprId, ExprId>& done, const std::function<ExprId(ExprId)>& rule) {
  if (const auto found = done.find(id); found != done.end()) return found->second;
  Expr expr = program[id];
  for (ExprId& operand : expr.operands) operand = rebuild(program, operand, done, rule);
  const ExprId rebuilt = expr.operands == program[id].operands ? id : program.add(std::move(expr));
  const ExprId result = rule ? rule(rebuilt) : rebuilt;
  done.emplace(id, result);
  return result;
}

void rebuild(Program& program, Statement& statement, std::map<ExprId, ExprId>& done,
             const std::function<ExprId(ExprId)>& rule) {
  for (ExprId& subscript : statement.subscripts) subscript = rebuild(program, subscript, done, rule);
  statement.value = rebuild(program, statement.value, done, rule);
}

/// Subscripts and the bodies of reductions are costed apart, and `known` spares doing so again where they are shared.
double cost_with(const Program& program, ExprId root, std::map<ExprId, double>& known) {
  if (const auto found = known.find(root); found != known.end()) return found->second;
  double cost = 0;
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    if (expr.op == Op::reduce) {
      cost += iterations(program, bound_indices(program, id)) * (cost_with(program, expr.operands[0], known) + 1);
      return false;
    }
    if (is_access(expr)) {
      cost += 1;
      // Affine subscripts are free: they become a pointer that the loop advances.
      for (const ExprId subscript : expr.operands) {
        for (const auto& term : affine_form(program, subscript).terms) cost += cost_with(program, term.first, known);
      }
      return false;
    }
    cost += own_cost(program, id);
    return true;
  });
  return known[root] = cost;
}

}  // namespace

ExprId with_flag(Program& program, ExprId reduction, ReduceFlag flag) {
  Expr flagged = program[reduction];
  flagged.payload |= static_cast<std::uint64_t>(flag);
  return program.add(std::move(flagged));
}

Op combining_op(Reducer reducer) {
  if (reducer == Reducer::sum) return Op::add;
  if (reducer == Reducer::prod) return Op::multiply;
  return reducer == Reducer::max || reducer == Reducer::argmax ? Op::max : Op::min;
}

ExprId identity_of(Program& program, Reducer reducer, DType type) {
  const Op op = combining_op(reducer);
  if (op == Op::add || op == Op::multiply) return program.integer(op == Op::add ? 0 : 1, type);
  const double infinity = std::numeric_limits<double>::infinity();
  if (is_float(type)) return program.real(op == Op::max ? -infinity : infinity, type);
  if (is_unsigned_integer(type)) return program.integer(op == Op::max ? 0 : -1, type);
  const language::Interval values = language::range_of(type);
  return program.integer(op == Op::max ? values.low : values.high, type);
}

Indices bound_indices(const Program& program, ExprId reduction) {
  Indices indices;
  for (const Binding& binding : program.bindings(reduction)) indices.push_back(binding.index);
  return indices;
}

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

void visit(const Program& program, ExprId root, const std::function<bool(ExprId)>& enter) {
  visit_from(program, {root}, enter);
}

void visit(const Program& program, const Statement& statement, const std::function<bool(ExprId)>& enter) {
  std::vector<ExprId> pending(statement.subscripts.rbegin(), statement.subscripts.rend());
  pending.push_back(statement.value);
  visit_from(program, std::move(pending), enter);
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
    return program[id].op != Op::reduce && program.contains_reduction(id);
  });
  return reductions;
}

std::size_t node_count(const Program& program, ExprId root) {
  std::size_t count = 0;
  visit(program, root, [&](ExprId) { return ++count > 0; });
  return count;
}

double iterations(const Program& program, std::span<const IndexId> indices) {
  double product = 1;
  for (const IndexId index : indices) product *= static_cast<double>(program.indices[index].extent);
  return product;
}

double own_cost(const Program& program, ExprId id) {
  const Expr& expr = program[id];
  return expr.op >= Op::cast ? operation_cost(expr.op, program[expr.operands.back()].type) : 0;
}

double cost_of(const Program& program, ExprId root) {
  std::map<ExprId, double> known;
  return cost_with(program, root, known);
}

double code_size(const Program& program, ExprId root) {
  constexpr double loop_nest = 200;
  double size = 0;
  visit(program, root, [&](ExprId id) {
    const Expr& expr = program[id];
    size += expr.op == Op::reduce ? loop_nest : is_access(expr) ? 1 : own_cost(program, id);
    return true;
  });
  return size;
}

double work_of(const Program& program, const Statement& statement) {
  return iterations(program, statement.indices) * (cost_of(program, statement.value) + 1);
}

std::optional<IndexId> as_index(const Program& program, ExprId expr) {
  return program[expr].op == Op::index ? std::optional(program[expr].index()) : std::nullopt;
}

ExprId rewrite(Program& program, ExprId root, const std::function<ExprId(ExprId)>& rule) {
  std::map<ExprId, ExprId> done;
  return rebuild(program, root, done, rule);
}

void rewrite(Program& program, Statement& statement, const std::function<ExprId(ExprId)>& rule) {
  std::map<ExprId, ExprId> done;
  rebuild(program, statement, done, rule);
}

ExprId replace(Program& program, ExprId root, std::map<ExprId, ExprId> replacements) {
  return rebuild(program, root, replacements, {});
}

void replace(Program& program, Statement& statement, std::map<ExprId, ExprId> replacements) {
  rebuild(program, statement, replacements, {});
}

ExprId substitute(Program& program, ExprId root, const std::map<IndexId, ExprId>& values) {
  std::map<ExprId, ExprId> replacements;
  for (const auto& [index, value] : values) replacements[program.index(index)] = value;
  visit(program, root, [&](ExprId id) {
    if (program[id].op != Op::reduce) return program.contains_reduction(id);
    for (const IndexId bound : bound_indices(program, id)) {
      replacements.try_emplace(program.index(bound), program.index(program.indices.add(program.indices[bound])));
    }
    return true;
  });
  return replace(program, root, std::move(replacements));
}

ExprId expression_of(Program& program, const language::Affine& form) {
  ExprId sum = program.integer(form.constant);
  for (const auto& [atom, coefficient] : form.terms) {
    const ExprId term = coefficient == 1 ? atom : program.apply(Op::multiply, {program.integer(coefficient), atom});
    sum = sum == program.integer(0) ? term : program.apply(Op::add, {term, sum});
  }
  return sum;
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
