#include "compiler/plan/checks.hpp"

#include <map>
#include <utility>

#include "compiler/compile.hpp"
#include "compiler/plan/passes.hpp"
#include "core/types.hpp"

namespace arrayjit::compiler {
namespace {

using language::CheckId;

/// For each check in an expression, the greatest value that it meets, as an unsigned number; or zero. So one `max` for
/// each term is all that a check costs. On an empty axis, where zero fails too, values that are not negative gain one.
using Faults = std::map<CheckId, ExprId>;

ExprId widened(Program& program, ExprId fault) {
  return program[fault].type == DType::u64 ? fault : program.cast(program.cast(fault, DType::i32), DType::u64);
}

/// What the status buffer takes: zero unless the check fails.
ExprId verdict(Program& program, ExprId fault, ExprId limit) {
  const ExprId wide = widened(program, fault);
  return program.apply(Op::select, {program.apply(Op::less, {wide, limit}), program.integer(0, DType::u64), wide});
}

/// Finds the faults of all checks together, so that each costs only as much as the guards and reductions around it.
class FaultFinder {
public:
  explicit FaultFinder(Program& program) : program_(program) {}

  /// At one point that passes the statement's guard.
  Faults in(const Statement& statement) {
    Faults faults = in(statement.value);
    for (const ExprId subscript : statement.subscripts) include(faults, in(subscript));
    return faults;
  }

  const Faults& in(ExprId root) {
    if (const auto found = known_.find(root); found != known_.end()) return found->second;
    Faults faults;
    visit(program_, root, [&](ExprId id) {
      const Expr& expr = program_[id];
      const std::vector<ExprId>& operands = expr.operands;
      switch (expr.op) {
        case Op::checked: include(faults, {{expr.check(), test(expr)}}); return true;
        case Op::sort:
        case Op::argsort: include(faults, in(operands[3])); [[fallthrough]];
        case Op::reduce: include(faults, in_reduction(id)); return false;
        case Op::select: include(faults, only_if(operands[0], false, in(operands[2]))); [[fallthrough]];
        case Op::logical_and:
        case Op::logical_or:
          include(faults, in(operands[0]));
          include(faults, only_if(operands[0], expr.op != Op::logical_or, in(operands[1])));
          return false;
        default: return true;
      }
    });
    return known_[root] = std::move(faults);
  }

private:
  Faults in_reduction(ExprId id) {
    Faults faults = in(program_[id].operands[0]);
    const std::vector<Binding> bindings = program_.bindings(id);
    for (auto binding = bindings.rbegin(); binding != bindings.rend(); ++binding) {
      for (auto& [check, fault] : faults) {
        fault = program_.depends_on(fault, binding->index)
                    ? program_.reduce(Reducer::max, {&*binding, 1}, fault)
                    : choose(program_.apply(Op::less, {program_.integer(0), binding->limit}), fault, none(fault));
      }
      include(faults, in(binding->limit));
    }
    return faults;
  }

  ExprId test(const Expr& checked) {
    const ExprId value = checked.operands[0];
    const ExprId bits = program_.cast(value, DType::u64);
    if (program_.checks[checked.check()].extent <= 0) {
      return choose(program_.apply(Op::less, {value, program_.integer(0)}), bits,
                    program_.apply(Op::add, {bits, program_.integer(1, DType::u64)}));
    }
    const bool is_narrow = program_[value].op == Op::cast && program_[program_[value].operands[0]].type == DType::i32;
    return is_narrow ? program_.cast(program_[value].operands[0], DType::u32) : bits;
  }

  Faults only_if(ExprId condition, bool holds, Faults faults) {
    for (auto& [check, fault] : faults) {
      fault = holds ? choose(condition, fault, none(fault)) : choose(condition, none(fault), fault);
    }
    return faults;
  }

  void include(Faults& faults, const Faults& more) {
    for (const auto& [check, fault] : more) {
      ExprId& known = faults.try_emplace(check, fault).first->second;
      if (known == fault) continue;
      const bool is_alike = program_[known].type == program_[fault].type;
      known = program_.apply(
          Op::max, {is_alike ? known : widened(program_, known), is_alike ? fault : widened(program_, fault)});
    }
  }

  ExprId choose(ExprId condition, ExprId yes, ExprId no) { return program_.apply(Op::select, {condition, yes, no}); }
  ExprId none(ExprId like) { return program_.integer(0, program_[like].type); }

  Program& program_;
  std::map<ExprId, Faults> known_;
};

template <typename Root>
bool holds_check(const Program& program, const Root& root) {
  bool found = false;
  visit(program, root, [&](ExprId id) {
    found = found || program[id].op == Op::checked;
    return !found;
  });
  return found;
}

}  // namespace

bool has_checks(const Program& program, ExprId root) { return holds_check(program, root); }
bool has_checks(const Program& program, const Statement& statement) { return holds_check(program, statement); }

void drop_proved_checks(Program& program, Statements& statements) {
  std::map<ArrayId, language::Interval> held;
  const auto range_of = [&](ExprId root) {
    return program.range(rewrite(program, root, [&](ExprId id) {
      const auto known = program[id].op == Op::load ? held.find(program[id].array()) : held.end();
      if (known == held.end()) return id;
      const ExprId at_least =
          program.apply(Op::max, {program.cast(id, DType::i64), program.integer(known->second.low)});
      return program.cast(program.apply(Op::min, {at_least, program.integer(known->second.high)}), program[id].type);
    }));
  };
  for (Statement& statement : statements) {
    if (!held.empty()) {
      rewrite(program, statement, [&](ExprId id) {
        const Expr& expr = program[id];
        const bool is_proved =
            expr.op == Op::checked && range_of(expr.operands[0]).within({0, program.checks[expr.check()].extent - 1});
        return is_proved ? expr.operands[0] : id;
      });
    }
    const DType type = program[statement.value].type;
    if (is_integer(type) && type != DType::u64 && covers_target(program, statement)) {
      const language::Interval values = range_of(statement.value);
      held[statement.target] = values;
    } else {
      held.erase(statement.target);
    }
  }
}

Statements with_checks_apart(Program& program, const Statement& statement, ArrayId status) {
  if (iterations(program, statement.indices) == 0) return {};
  Statements result;
  FaultFinder finder(program);
  const auto add = [&](CheckId check, ExprId fault, Indices indices, std::optional<ExprId> guard) {
    const ExprId slot = program.integer(static_cast<std::int64_t>(check));
    const ExprId limit = program.integer(std::max<std::int64_t>(program.checks[check].extent, 1), DType::u64);
    result.push_back({status, std::move(indices), {slot}, verdict(program, fault, limit), false, guard});
  };
  for (const auto& [check, fault] : statement.guard ? finder.in(*statement.guard) : Faults{})
    add(check, fault, used_by(program, fault, statement.indices), std::nullopt);
  for (const auto& [check, fault] : finder.in(statement)) add(check, fault, statement.indices, statement.guard);
  result.push_back(statement);
  for (Statement& one : result) {
    rewrite(program, one, [&](ExprId id) {
      return program[id].op == Op::checked || program[id].op == Op::after ? program[id].operands.back() : id;
    });
  }
  return result;
}

Statement check_as_reduction(Program& program, const Statement& check) {
  // The verdict is given once, on the greatest value.
  ExprId value = program[check.value].operands[2];
  if (program[value].op == Op::cast && program[program[value].operands[0]].type == DType::i32)
    value = program[program[value].operands[0]].operands[0];
  ExprId greatest =
      check.guard ? program.apply(Op::select, {*check.guard, value, program.integer(0, program[value].type)}) : value;
  std::vector<Binding> used;
  for (const IndexId index : used_by(program, greatest, check.indices))
    used.push_back({index, program.integer(program.indices[index].extent)});
  if (!used.empty()) greatest = program.reduce(Reducer::max, used, greatest);
  const ExprId fault = verdict(program, greatest, program[program[check.value].operands[0]].operands[1]);
  return {check.target, {}, check.subscripts, program.apply(Op::max, {place_of(program, check), fault})};
}

void extract_checks(Program& program, Statements& statements, ArrayId status) {
  drop_proved_checks(program, statements);
  for (const Statement& statement : std::exchange(statements, {})) {
    for (const Statement& one : with_checks_apart(program, statement, status))
      statements.push_back(one.target != statement.target ? check_as_reduction(program, one) : one);
  }
}

std::optional<Error> first_failure(const Program& program, std::span<const std::uint64_t> status) {
  for (std::size_t check = 0; check < status.size(); ++check) {
    if (status[check] == 0) continue;
    const auto id = static_cast<CheckId>(check);
    const bool has_gained = program.checks[id].extent <= 0 && status[check] <= std::uint64_t{1} << 63U;
    return failed_check(program, id, static_cast<std::int64_t>(status[check] - (has_gained ? 1 : 0)));
  }
  return std::nullopt;
}

}  // namespace arrayjit::compiler
