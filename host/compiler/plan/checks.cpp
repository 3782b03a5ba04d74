#include <set>

#include "compiler/compile.hpp"
#include "compiler/plan/passes.hpp"

namespace arrayjit::compiler {
namespace {

using language::CheckId;

/// Builds the u64 that tells whether evaluating an expression fails one check: zero if not, else the offending value,
/// plus one unless it is negative.
class FaultFinder {
public:
  using Fault = std::optional<ExprId>;

  FaultFinder(Program& program, CheckId check) : program_(program), check_(check) {}

  Fault in(const Statement& statement) {
    Fault fault = in(statement.value);
    for (const ExprId subscript : statement.subscripts) fault = either(fault, in(subscript));
    std::vector<Binding> used;
    for (const IndexId index : statement.indices) {
      if (fault && program_.depends_on(*fault, index)) {
        used.push_back({index, program_.integer(program_.indices[index].extent)});
      }
    }
    return fault && !used.empty() ? program_.reduce(Reducer::max, used, *fault) : fault;
  }

private:
  Fault in(ExprId id) {
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    const Fault fault = find(id);
    known_.emplace(id, fault);
    return fault;
  }

  Fault find(ExprId id) {
    const Expr& expr = program_[id];
    const std::vector<ExprId>& operands = expr.operands;
    if (expr.op == Op::checked && expr.check() == check_) return test(operands[0]);
    switch (expr.op) {
      case Op::select: return either(in(operands[0]), choose(operands[0], in(operands[1]), in(operands[2])));
      case Op::logical_and: return either(in(operands[0]), choose(operands[0], in(operands[1]), {}));
      case Op::logical_or: return either(in(operands[0]), choose(operands[0], {}, in(operands[1])));
      case Op::reduce: return in_reduction(id);
      default: break;
    }
    Fault fault;
    for (const ExprId operand : operands) fault = either(fault, in(operand));
    return fault;
  }

  Fault in_reduction(ExprId id) {
    Fault fault = in(program_[id].operands[0]);
    const std::vector<Binding> bindings = program_.bindings(id);
    for (auto binding = bindings.rbegin(); binding != bindings.rend(); ++binding) {
      if (fault && program_.depends_on(*fault, binding->index)) {
        fault = program_.reduce(Reducer::max, {&*binding, 1}, *fault);
      } else {
        fault = choose(program_.apply(Op::less, {program_.integer(0), binding->limit}), fault, {});
      }
      fault = either(fault, in(binding->limit));
    }
    return fault;
  }

  Fault test(ExprId value) {
    const ExprId bits = program_.cast(value, DType::u64);
    const ExprId extent = program_.integer(program_.checks[check_].extent);
    const ExprId beyond = program_.apply(Op::add, {bits, program_.integer(1, DType::u64)});
    return choose(program_.apply(Op::less, {value, program_.integer(0)}), bits,
                  choose(program_.apply(Op::less, {value, extent}), {}, beyond));
  }

  Fault choose(ExprId condition, Fault yes, Fault no) {
    if (!yes && !no) return {};
    const ExprId none = program_.integer(0, DType::u64);
    return program_.apply(Op::select, {condition, yes.value_or(none), no.value_or(none)});
  }

  Fault either(Fault a, Fault b) {
    if (!a || !b || *a == *b) return a ? a : b;
    return program_.apply(Op::max, {*a, *b});
  }

  Program& program_;
  CheckId check_;
  std::map<ExprId, Fault> known_;
};

std::set<CheckId> checks_in(Program& program, const Statement& statement) {
  std::set<CheckId> checks;
  for (const ExprId root : {place_of(program, statement), statement.value}) {
    visit(program, root, [&](ExprId id) {
      if (program[id].op == Op::checked) checks.insert(program[id].check());
      return true;
    });
  }
  return checks;
}

}  // namespace

void extract_checks(Program& program, Statements& statements, ArrayId status) {
  Statements result;
  for (const Statement& statement : statements) {
    if (iterations(program, statement.indices) == 0) continue;
    for (const CheckId check : checks_in(program, statement)) {
      const FaultFinder::Fault fault = FaultFinder(program, check).in(statement);
      if (!fault) continue;
      const ExprId slot = program.integer(static_cast<std::int64_t>(check));
      result.push_back({status, {}, {slot}, program.apply(Op::max, {program.load(status, {slot}), *fault})});
    }
    result.push_back(statement);
  }
  for (Statement& statement : result) {
    rewrite(program, statement,
            [&](ExprId id) { return program[id].op == Op::checked ? program[id].operands[0] : id; });
  }
  statements = std::move(result);
}

std::optional<Error> first_failure(const Program& program, std::span<const std::uint64_t> status) {
  for (std::size_t check = 0; check < status.size(); ++check) {
    if (status[check] == 0) continue;
    const bool beyond_the_end = status[check] <= std::uint64_t{1} << 63U;
    const auto value = static_cast<std::int64_t>(status[check] - (beyond_the_end ? 1 : 0));
    return failed_check(program, static_cast<CheckId>(check), value);
  }
  return std::nullopt;
}

}  // namespace arrayjit::compiler
