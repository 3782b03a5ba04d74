#include "compiler/control/endless.hpp"
#include "compiler/control/flow.hpp"
#include "compiler/control/work.hpp"
#include "compiler/plan/checks.hpp"
#include "compiler/plan/hazards.hpp"
#include "compiler/plan/passes.hpp"
#include "compiler/reductions.hpp"
#include "compiler/transform/complex_products.hpp"
#include "compiler/transform/interleave.hpp"
#include "compiler/transform/transforms.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

bool has_complex_values(const Program& program, std::span<const Node> nodes) {
  bool found = false;
  visit_all(program, nodes, [&](ExprId id) { found = found || is_complex(program[id].type); });
  return found;
}

bool has_endless_range(const Program& program, const Statement& statement) {
  bool found = false;
  visit(program, statement, [&](ExprId id) {
    const auto is_so = [&](const Binding& binding) { return is_endless(program, binding); };
    found = found || (program[id].op == Op::reduce && std::ranges::any_of(program.bindings(id), is_so));
    return program.contains_reduction(id);
  });
  return found;
}

/// What must be done while a complex number is still one value. A long product is contracted in pairs, since its parts
/// are no products. And a colliding product changes both parts at once, which no statement on reals can.
void prepare_products(Program& program, Block& block, std::size_t depth) {
  for (Node& node : std::exchange(block, {})) {
    for_each_body(node, [&](Block& body) {
      prepare_products(program, body, depth + (std::holds_alternative<For>(node) ? 1 : 0));
    });
    Block prepared = {node};
    if (const auto* statement = std::get_if<Statement>(&node);
        statement != nullptr && has_complex_values(program, {&node, 1})) {
      const Expr& value = program[statement->value];
      const Op update = value.op == Op::cast ? program[value.operands[0]].op : value.op;
      if (statement->collides && is_complex(value.type) && (update == Op::multiply || update == Op::divide)) {
        prepared = in_turn(program, *statement, statement->indices, depth);
      } else if (!statement->guard && !has_checks(program, *statement) && !has_endless_range(program, *statement)) {
        Statements parts = {*statement};
        contract_pairwise(program, parts);
        if (parts[0].value != statement->value) hoist_invariants(program, parts);
        prepared.assign(parts.begin(), parts.end());
      }
    }
    std::ranges::move(prepared, std::back_inserter(block));
  }
}

/// A loop or a scatter works on whole vectors of real parts, and of imaginary ones. So where it does enough to repay
/// that, it gets an intermediate in place of each complex result that it writes.
void work_in_intermediates(Program& program, Block& block) {
  for (Node& node : std::exchange(block, {})) {
    const auto* statement = std::get_if<Statement>(&node);
    Statements after;
    for (const ArrayId array :
         statement != nullptr && !statement->collides ? Arrays{} : effects_of(program, {&node, 1}).written) {
      const language::ArrayDecl declared = program.arrays[array];
      if (!is_complex(declared.type) || declared.role == Role::tmp ||
          most_work_of(program, {&node, 1}) < static_cast<double>(declared.elements()))
        continue;
      Statement copy = copy_of(program, array);
      copy.target = program.arrays.add({declared.name + ".work", Role::tmp, declared.type, declared.shape});
      redirect(program, {&node, 1}, array, copy.target);
      after.push_back(copy_of(program, copy.target));
      after.back().target = array;
      block.emplace_back(std::move(copy));
    }
    block.push_back(std::move(node));
    block.insert(block.end(), after.begin(), after.end());
  }
}

class PairLowering {
public:
  explicit PairLowering(Program& program) : program_(program) {}

  void lower() && {
    for (const ArrayId array : program_.arrays.ids()) {
      if (is_complex(program_.arrays[array].type)) declare(array);
    }
    for (language::Routine& routine : program_.routines) {
      for_each_node(routine.body,
                    [&](Node& node) { for_each_head(node, [&](ExprId& head) { head = real(head).id(); }); });
      change_runs(routine.body, [&](Statements& run) {
        for (Statement& statement : std::exchange(run, {})) lower(std::move(statement), run);
      });
    }
  }

private:
  void declare(ArrayId id) {
    language::ArrayDecl& array = program_.arrays[id];
    array.type = part_type(array.type);
    if (array.role == Role::tmp) {
      language::ArrayDecl other = array;
      other.name += ".imag";
      imaginary_[id] = program_.arrays.add(std::move(other));
      return;
    }
    interleaved_.insert(id);
    array.shape.push_back(2);
    if (!array.layout) return;
    for (std::int64_t& stride : array.layout->strides) stride *= 2;
    array.layout->strides.push_back(1);
    array.layout->size *= 2;
    array.layout->offset *= 2;
  }

  // ---- Expressions

  /// The array and the subscripts of one part of an element.
  std::pair<ArrayId, std::vector<ExprId>> place_of_part(ArrayId array, std::vector<ExprId> subscripts, int part) {
    if (!interleaved_.contains(array)) return {part == 0 ? array : imaginary_.at(array), std::move(subscripts)};
    subscripts.push_back(program_.integer(part));
    return {array, std::move(subscripts)};
  }

  std::vector<ExprId> real(std::vector<ExprId> ids) {
    for (ExprId& id : ids) id = real(id).id();
    return ids;
  }

  /// For an expression that is not complex itself.
  Real real(ExprId id) {
    if (const auto found = reals_.find(id); found != reals_.end()) return found->second;
    return reals_.emplace(id, compute_real(program_[id])).first->second;
  }

  Real compute_real(Expr expr) {
    if (expr.operands.empty() || !is_complex(program_[expr.operands[0]].type)) {
      expr.operands = real(std::move(expr.operands));
      return {program_, program_.add(std::move(expr))};
    }
    const Complex a = pair(expr.operands.front());
    if (expr.op == Op::real || expr.op == Op::imag) return expr.op == Op::real ? a.re : a.im;
    const Complex b = expr.op == Op::cast ? Complex{a.re.like(0), a.re.like(0)} : pair(expr.operands.back());
    const Real are_equal = equal(a.re, b.re) && equal(a.im, b.im);
    return expr.op == Op::equal ? are_equal : !are_equal;
  }

  Complex pair(ExprId id) {
    if (const auto found = pairs_.find(id); found != pairs_.end()) return found->second;
    return pairs_.emplace(id, compute_pair(program_[id])).first->second;
  }

  Complex compute_pair(const Expr& expr) {
    const DType type = part_type(expr.type);
    const std::vector<ExprId>& operands = expr.operands;
    const auto each_part = [&](const auto& make) { return Complex{make(0), make(1)}; };
    const auto part_of = [&](ExprId id, int part) { return part == 0 ? pair(id).re : pair(id).im; };
    switch (expr.op) {
      case Op::complex: return each_part([&](int part) { return real(operands[part]); });
      case Op::previous: return each_part([&](int) { return Real(program_, program_.add({Op::previous, type})); });
      case Op::load:
        return each_part([&](int part) {
          auto [array, subscripts] = place_of_part(expr.array(), real(operands), part);
          return Real(program_, program_.load(array, std::move(subscripts)));
        });
      case Op::cast:
        if (is_complex(program_[operands[0]].type))
          return each_part([&](int part) { return cast(part_of(operands[0], part), type); });
        return {cast(real(operands[0]), type), {program_, program_.real(0, type)}};
      case Op::select:
        return each_part(
            [&](int part) { return where(real(operands[0]), part_of(operands[1], part), part_of(operands[2], part)); });
      case Op::reduce: return reduce(expr);
      default: break;
    }
    std::vector<Complex> pairs;
    pairs.reserve(operands.size());
    for (const ExprId operand : operands) pairs.push_back(pair(operand));
    return operate(expr.op, pairs);
  }

  Complex reduce(const Expr& reduction) {
    std::vector<Binding> bindings = program_.bindings(reduction);
    for (Binding& binding : bindings) binding.limit = real(binding.limit).id();
    const Complex term = pair(reduction.operands[0]);
    if (reduction.reducer() == Reducer::sum) return {sum_of_part(bindings, term.re), sum_of_part(bindings, term.im)};
    return product_of(term, [&](Reducer reducer, Real body) {
      return Real(program_, program_.reduce(reducer, bindings, body.id()));
    });
  }

  // ---- Statements

  /// Gives statements of their own to the sums that are better off so.
  void sum_ahead(const Statement& statement, Statements& lowered) {
    visit(program_, statement.value, [&](ExprId id) {
      const Expr& expr = program_[id];
      if (expr.op != Op::reduce) return program_.contains_reduction(id) && expr.op != Op::select && !sorts(expr.op);
      if (!is_complex(expr.type) || expr.reducer() != Reducer::sum || !has_constant_limits(program_, id)) return false;
      const Expr& term = program_[expr.operands[0]];
      const std::vector<Binding> bindings = program_.bindings(id);
      const std::string name = program_.arrays[statement.target].name;
      std::optional<Complex> sum;
      if (term.op == Op::multiply)
        sum = sum_along_memory(bindings, pair(term.operands[0]), pair(term.operands[1]), name, lowered);
      if (!sum && term.op != Op::select) sum = sum_in_one_pass(bindings, pair(expr.operands[0]), name, lowered);
      if (sum) pairs_.insert_or_assign(id, *sum);
      return false;
    });
  }

  void lower(Statement statement, Statements& lowered) {
    const ExprId value = statement.value;
    if (!statement.guard && !statement.collides && !has_checks(program_, statement)) sum_ahead(statement, lowered);
    statement.subscripts = real(std::move(statement.subscripts));
    if (statement.guard) statement.guard = real(*statement.guard).id();
    // A gradient must see that nothing is left of a scalar's earlier value.
    const bool keeps_whole =
        !statement.indices.empty() || (statement.subscripts.empty() && program_.gradients.size() > 0);
    if (!is_complex(program_[value].type)) {
      statement.value = real(value).id();
    } else if (interleaved_.contains(statement.target) && keeps_whole) {
      statement.indices.push_back(program_.indices.add({"part", 2}));
      statement.subscripts.push_back(program_.index(statement.indices.back()));
      statement.value = by_part(pair(value), statement.indices.back()).id();
    } else {
      return assign_apart(statement, pair(value), lowered);
    }
    lowered.push_back(std::move(statement));
  }

  /// The second statement must see the target as it was before the first. So either its value is computed early, or
  /// it reads a copy of the target, whichever is less to store.
  void assign_apart(const Statement& statement, Complex value, Statements& lowered) {
    const auto assigning = [&](int part, Real of_part) {
      Statement one = statement;
      std::tie(one.target, one.subscripts) = place_of_part(statement.target, statement.subscripts, part);
      one.value = of_part.id();
      return one;
    };
    const Statement first = assigning(0, value.re);
    Statement second = assigning(1, value.im);
    if (may_read_what_it_writes(program_, assigning(0, value.im))) {
      if (statement.collides || reads(program_, assigning(1, value.im.like(0)), first.target) ||
          iterations(program_, statement.indices) > static_cast<double>(program_.arrays[first.target].elements())) {
        lowered.push_back(read_from_copy(program_, second, first.target));
      } else {
        Statement early =
            define_intermediate(program_, program_.arrays[first.target].name + ".next", second.indices, second.value);
        early.guard = second.guard;
        second.value = place_of(program_, early);
        lowered.push_back(with_new_indices(program_, early));
      }
    }
    lowered.push_back(first);
    lowered.push_back(with_new_indices(program_, second));
  }

  Program& program_;
  std::set<ArrayId> interleaved_;
  std::map<ArrayId, ArrayId> imaginary_;  ///< For each of the other complex arrays.
  std::map<ExprId, Real> reals_;
  std::map<ExprId, Complex> pairs_;
};

}  // namespace

void lower_complex(Program& program) {
  const auto is_affected = [&](const language::Routine& routine) { return has_complex_values(program, routine.body); };
  if (std::ranges::none_of(program.routines, is_affected)) return;
  for (language::Routine& routine : program.routines) {
    prepare_products(program, routine.body, 0);
    work_in_intermediates(program, routine.body);
  }
  PairLowering(program).lower();
}

}  // namespace arrayjit::compiler
